#include "capture/instrument/changes.hpp"

#include <fmt/format.h>

#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

/// The threads of a launch as a rectangle, and the tiles of blocks that cover it.
struct ThreadPlane {
  ThreadPlane(const LaunchShape& shape, u32 threads)
      : tile(threads),
        width(shape.is_linear() ? shape.width : shape.grid[0] * shape.block[0]),
        height(
            static_cast<u32>(dvrprof::detail::divide_up(shape.blocks() * shape.threads(), width))),
        across(static_cast<u32>(dvrprof::detail::divide_up(width, tile.width))) {}

  BlockTile tile;
  u32 width, height, across;
};

constexpr std::array<const char*, 4> index_registers = {"%tid", "%ctaid", "%ntid", "%nctaid"};

/// Writes straight-line PTX on 32-bit registers. Each function returns its result's name.
class Arithmetic {
 public:
  std::string text;

  template <class... Operands>
  std::string emit(const char* opcode, const Operands&... operands) {
    std::string result = "dvrprof_" + std::to_string(registers_++);
    text += fmt::format(".reg .b32 {1}; {0} {1}", opcode, result);
    ((text += fmt::format(", {}", operands)), ...);
    text += "; ";
    return result;
  }
  // The divisors are constants, for which ptxas multiplies or shifts.
  std::string over(const std::string& value, u32 divisor) {
    return emit("div.u32", value, divisor);
  }
  std::string modulo(const std::string& value, u32 divisor) {
    return emit("rem.u32", value, divisor);
  }
  std::string times_plus(const std::string& value, u32 factor, const std::string& more) {
    return emit("mad.lo.u32", value, factor, more);
  }
  void exit_from(const std::string& value, u64 limit) {
    text +=
        fmt::format("{{ .reg .pred dvrprof_p; setp.ge.u32 dvrprof_p, {}, {}; @dvrprof_p exit; }} ",
                    value, limit);
  }
  /// Sets the three registers that stand for a special one, such as %tid, from a linear index.
  void set_index(const char* name, const std::string& linear, const std::array<u32, 3>& size) {
    const std::string rows = over(linear, size[0]);
    set_index(name, {modulo(linear, size[0]), modulo(rows, size[1]), over(rows, size[1])});
  }
  void set_index(const char* name, const std::array<std::string, 3>& values) {
    for (u32 axis = 0; axis < 3; ++axis)
      text += fmt::format("mov.u32 %dvrprof_{}_{}, {}; ", name + 1, "xyz"[axis], values[axis]);
  }

 private:
  u32 registers_ = 0;
};

/// The PTX at a function's start that works out the indices which the program's launch would give.
std::string find_indices(const Change& change, const LaunchShape& shape, bool is_kernel) {
  const u32 threads = change.threads != 0 ? change.threads : shape.threads();
  Arithmetic code;
  std::string block = code.emit("mov.u32", "%ctaid.x"), thread = code.emit("mov.u32", "%tid.x");
  if (change.is_ordered) {
    code.text += fmt::format(
        "{{ .reg .b64 dvrprof_at; ld.const.u64 dvrprof_at, [{1}]; mad.wide.u32 dvrprof_at, {0}, 4, "
        "dvrprof_at; "
        "ld.global.nc.u32 {0}, [dvrprof_at]; }} ",
        block, table_symbol);
  }
  std::string x, y;
  if (change.warps == Change::as_launched) {
    const u32 parts = shape.threads() / threads;
    thread = code.times_plus(code.modulo(block, parts), threads, thread);
    block = code.over(block, parts);
  } else {
    const ThreadPlane plane(shape, threads);
    const std::string lane = code.modulo(thread, 32), warp = code.over(thread, 32);
    if (change.warps == Change::tiles) {
      x = code.modulo(lane, 8), y = code.over(lane, 8);
    } else {
      const std::string quad = code.over(lane, 4), odd_row = code.modulo(code.over(lane, 2), 2),
                        odd_column = code.modulo(lane, 2);
      x = code.times_plus(code.modulo(quad, 4), 2, odd_column),
      y = code.times_plus(code.over(quad, 4), 2, odd_row);
    }
    x = code.times_plus(code.over(warp, plane.tile.warps_down), 8, x);
    y = code.times_plus(code.modulo(warp, plane.tile.warps_down), 4, y);
    x = code.times_plus(code.modulo(block, plane.across), plane.tile.width, x);
    y = code.times_plus(code.over(block, plane.across), plane.tile.height, y);
    if (is_kernel && plane.width % plane.tile.width != 0) code.exit_from(x, plane.width);
    if (shape.is_linear()) {
      const std::string index = code.times_plus(y, plane.width, x);
      if (is_kernel) code.exit_from(index, shape.blocks() * shape.threads());
      thread = code.modulo(index, shape.threads()), block = code.over(index, shape.threads());
    } else if (is_kernel && plane.height % plane.tile.height != 0) {
      code.exit_from(y, plane.height);
    }
  }
  if (x.empty() || shape.is_linear()) {
    code.set_index("%tid", thread, shape.block);
    code.set_index("%ctaid", block, shape.grid);
  } else {
    code.set_index("%tid", {code.modulo(x, shape.block[0]), code.modulo(y, shape.block[1]), "0"});
    code.set_index("%ctaid", {code.over(x, shape.block[0]), code.over(y, shape.block[1]), "0"});
  }
  for (const auto& [name, size] : {std::pair{"%ntid", shape.block}, {"%nctaid", shape.grid}})
    code.set_index(name,
                   {std::to_string(size[0]), std::to_string(size[1]), std::to_string(size[2])});
  std::string declarations;
  for (const char* name : index_registers)
    declarations +=
        fmt::format(" .reg .b32 %dvrprof_{0}_x, %dvrprof_{0}_y, %dvrprof_{0}_z;", name + 1);
  return declarations + " { " + code.text + "} ";
}

/// Returns whether the statement reads an index.
bool replace_indices(const ptx::Statement& statement, Edits& edits) {
  bool reads_index = false;
  for (const ptx::Argument& argument : statement.arguments) {
    const std::string_view name = argument.name.substr(0, argument.name.find('.'));
    if (argument.kind != ptx::Argument::is_name || std::ranges::count(index_registers, name) == 0)
      continue;
    edits.replace(argument.name,
                  fmt::format("%dvrprof_{}_{}", name.substr(1), argument.name.back()));
    reads_index = true;
  }
  return reads_index;
}

/// A load that the program has given a cache operator or an order keeps that.
void bypass_l1(const ptx::Statement& statement, Edits& edits) {
  const auto is_plain = [](std::string_view modifier) {
    return is_one_of(modifier, {"global", "nc", "v2", "v4"}) ||
           ptx::Type::named(modifier).kind != 0;
  };
  if (statement.opcode.starts_with("ld.global") &&
      std::ranges::all_of(statement.modifiers, is_plain))
    edits.insert(statement.opcode.data() + std::strlen("ld.global"), ".cg");
}

}  // namespace

LaunchShape shape_after(const Change& change, const LaunchShape& shape) {
  if (!change.moves_threads()) return shape;
  const u32 threads = change.threads != 0 ? change.threads : shape.threads();
  u64 blocks = shape.blocks() * (shape.threads() / threads);
  if (change.warps != Change::as_launched) {
    const ThreadPlane plane(shape, threads);
    blocks = plane.across * dvrprof::detail::divide_up(plane.height, plane.tile.height);
  }
  return {{static_cast<u32>(blocks), 1, 1}, {threads, 1, 1}};
}

ptx::DeviceCode apply_change(const BareKernel& bare, const Change& change,
                             const LaunchShape& shape) {
  BareKernel::UnitEdits edits = bare.begin_edits();
  if (change.registers != 0) bare.limit_registers(change.registers, edits);
  for (const BareKernel::Function& function : bare.functions()) {
    bool reads_index = false;
    for (const ptx::Statement& statement : function.parsed.statements) {
      if (change.moves_threads()) reads_index |= replace_indices(statement, edits[function.unit]);
      if (change.bypasses_l1) bypass_l1(statement, edits[function.unit]);
    }
    if (reads_index || (change.moves_threads() && function.text.is_kernel))
      edits[function.unit].insert(function.parsed.body + 1,
                                  find_indices(change, shape, function.text.is_kernel));
  }
  return bare.edited(std::move(edits));
}

}  // namespace instrument
