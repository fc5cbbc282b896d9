// Moves, selections, special registers and address conversions.
#include "emulator/instructions/floats.hpp"
#include "emulator/instructions/lanewise.hpp"
#include "emulator/memory.hpp"
#include "emulator/program/symbols.hpp"

namespace emulator {
namespace {

struct Special {
  std::string_view name;
  u64 (*value)(const Warp& w, int lane, int axis);
};

u64 nanoseconds() { return u64(now() * 1e9); }
u64 cycles() { return u64(now() * hardware().clock_khz * 1e3); }

#define SPECIAL(name, expression)                                     \
  Special {                                                           \
    name,                                                             \
        []([[maybe_unused]] const Warp& w, [[maybe_unused]] int lane, \
           [[maybe_unused]] int axis) -> u64 { return expression; }   \
  }

// PTX's special registers. The emulator has no clusters, so each block is a cluster of one.
constexpr Special special_registers[] = {
    SPECIAL("%tid", w.thread_index(lane)[axis]),
    SPECIAL("%ntid", w.block->launch->block[axis]),
    SPECIAL("%ctaid", w.block->index[axis]),
    SPECIAL("%nctaid", w.block->launch->grid[axis]),
    SPECIAL("%laneid", lane),
    SPECIAL("%warpid", w.slot),
    SPECIAL("%nwarpid", hardware().max_sm_warps),
    SPECIAL("%smid", w.block->sm),
    SPECIAL("%nsmid", hardware().sms),
    SPECIAL("%gridid", w.block->launch->grid_id),
    SPECIAL("%lanemask_eq", 1u << lane),
    SPECIAL("%lanemask_lt", low_bits(lane)),
    SPECIAL("%lanemask_le", low_bits(lane + 1)),
    SPECIAL("%lanemask_gt", ~low_bits(lane + 1)),
    SPECIAL("%lanemask_ge", ~low_bits(lane)),
    SPECIAL("%dynamic_smem_size", w.block->launch->dynamic_shared),
    SPECIAL("%total_smem_size",
            w.block->launch->dynamic_shared + w.block->launch->kernel->static_shared()),
    SPECIAL("%envreg1", w.block->launch->grid_workspace >> 32),
    SPECIAL("%envreg2", w.block->launch->grid_workspace),
    SPECIAL("%clusterid", w.block->index[axis]),
    SPECIAL("%nclusterid", w.block->launch->grid[axis]),
    SPECIAL("%cluster_ctaid", 0),
    SPECIAL("%cluster_nctaid", 1),
    SPECIAL("%cluster_ctarank", 0),
    SPECIAL("%cluster_nctarank", 1),
    SPECIAL("%is_explicit_cluster", 0),
    SPECIAL("%clock", cycles()),
    SPECIAL("%clock_hi", cycles() >> 32),
    SPECIAL("%clock64", cycles()),
    SPECIAL("%globaltimer", nanoseconds()),
    SPECIAL("%globaltimer_lo", nanoseconds()),
    SPECIAL("%globaltimer_hi", nanoseconds() >> 32),
};

// Reads special_registers[in.mode] along axis in.offset. in.vector is nonzero if lanes differ.
void read_special(Warp& w, const Instruction& in, u32 mask) {
  auto value = special_registers[in.mode].value;
  u64 common = value(w, 0, int(in.offset));
  for_lanes(mask, [&](int lane) {
    w.write(in.op[0], lane, in.vector ? value(w, lane, int(in.offset)) : common);
  });
}

bool decode_special(Instruction& in, std::string_view name) {
  if (size_t dot = name.find('.'); dot != name.npos) {
    in.offset = name[dot + 1] - 'x';
    require(in.offset >= 0 && in.offset < 3);
    name = name.substr(0, dot);
  }
  for (const Special& special : special_registers)
    if (special.name == name) {
      in.mode = &special - special_registers;
      in.vector = name == "%tid" || name.starts_with("%lane");
      in.run = read_special;
      return true;
    }
  return false;
}

void unpack(Warp& w, const Instruction& in, u32 mask) {
  u32 bits = in.type.bits() / in.dsts;
  for_lanes(mask, [&](int lane) {
    u64 value = w.read(in.src(0), lane);
    for (int i = 0; i < in.dsts; i++) w.write(in.op[i], lane, value >> i * bits & low_bits(bits));
  });
}

void split_wide(Warp& w, const Instruction& in, u32 mask) {
  alignas(64) u32 low[warp_size], high[warp_size];
  const u64* source = w.cells<u64>(in.op[2]);
  for (int lane = 0; lane < warp_size; lane++)
    low[lane] = source[lane], high[lane] = source[lane] >> 32;
  w.commit(in.op[0], low, mask);
  w.commit(in.op[1], high, mask);
}

u64 pack(const Instruction& in, u64 a, u64 b, u64 c, u64 d) {
  u32 bits = in.type.bits() / (in.count - 1);
  u64 part = low_bits(bits);
  return (a & part) | (b & part) << bits |
         (in.count > 3 ? (c & part) << 2 * bits | d << 3 * bits : 0);
}

void move_pair(Warp& w, const Instruction& in, u32 mask) {
  for_lanes(mask, [&](int lane) {
    u64 low = w.read(in.op[2], lane), high = w.read(in.op[3], lane);
    w.write(in.op[0], lane, low), w.write(in.op[1], lane, high);
  });
}

// Decodes an instruction as dst = a + addend, where `a` is a register or any variable's address.
void decode_address(Decoder& d, Type t, Argument a, u64 addend) {
  if (a.kind == Argument::is_register) addend += std::exchange(a.offset, 0);
  if (a.kind == Argument::is_symbol && a.space == Space::local) {
    require(t.bytes == 8);
    addend += a.number.bits + a.offset;
    a = {.kind = Argument::is_register, .reg = {0, 8}};
  }
  d.src(a, t);
  d.src(addend, t);
  d.in.run = by_cell(t, []<class T>(T) { return vectorised([](T x, T y) -> T { return x + y; }); });
}

void decode_mov(Decoder& d) {
  Instruction& in = d.in;
  Type t = in.type = d.take_type();
  const Argument &to = d.arg(0), &from = d.arg(1);
  size_t parts = std::max(to.length(), from.length());
  Type part{Type::untyped, u8(t.bytes / parts)};
  if (t.bytes == 16) {
    for (int i : {0, 1}) d.dst(to.item(i), u64_type);
    for (int i : {0, 1}) d.src(from.item(i), u64_type);
    in.run = move_pair;
  } else if (to.length() > 1) {
    for (const Argument& item : to.items) d.dst(item, part);
    d.src(from, t);
    in.run = part.bytes == 4 ? split_wide : unpack;
  } else if (d.dst(to.item(0), t); from.length() > 1) {
    require(parts <= 4);
    for (const Argument& item : from.items) d.src(item, part);
    scalar(in, pack);
    if (part.bytes == 4)
      in.run = vectorised([](u32 low, u32 high) { return u64(high) << 32 | low; });
  } else if (from.kind == Argument::is_symbol) {
    decode_address(d, t, from, 0);
  } else if (from.kind != Argument::is_name || !decode_special(in, from.name)) {
    const FunctionText* function = from.kind == Argument::is_name
                                       ? d.function.text->module->find_function(from.name)
                                       : nullptr;
    function ? d.src(address_of(*function), t) : d.src(from.item(0), t);
    if (t == pred_type)
      in.run = [](Warp& w, const Instruction& in, u32 mask) {
        w.set_predicate(in.op[0], w.predicate(in.op[1]), mask);
      };
    else
      in.run = by_cell(t, []<class T>(T) { return vectorised([](T a) { return a; }); });
  }
}

template <class T>
void select(Warp& w, const Instruction& in, u32 mask) {
  const T *a = w.cells<T>(in.op[1]), *b = w.cells<T>(in.op[2]);
  u32 condition = w.predicate(in.op[3]);
  alignas(64) T results[warp_size];
  for (int lane = 0; lane < warp_size; lane++)
    results[lane] = b[lane] ^ ((a[lane] ^ b[lane]) & -T((condition & lane_bit[lane]) != 0));
  w.commit(in.op[0], results, mask);
}

u64 window_of(Space space) {
  return space == Space::shared  ? shared_window
         : space == Space::local ? local_window
         : space == Space::param ? param_window
                                 : 0;
}

u64 is_in_space(const Instruction& in, u64 address, u64, u64, u64) {
  u64 window = address & -window_size;
  if (window == shared_window || window == local_window) return window == window_of(in.space);
  if (window == param_window) return in.space == Space::param || in.space == Space::global;
  return in.space == (window == constant_window ? Space::constant : Space::global);
}

}  // namespace

bool decode_move(Decoder& d) {
  Instruction& in = d.in;
  if (d.name == "mov") {
    decode_mov(d);
  } else if (d.name == "selp") {
    Type t = d.take_type();
    d.operands(t, {t, t, pred_type});
    in.run = t.bytes == 8 ? select<u64> : select<u32>;
  } else if (d.name == "slct") {
    in.ftz = d.take("ftz");
    Type t = d.take_type();
    d.operands(t, {t, t, in.from = d.take_type()});
    scalar(in, FORMULA((in.from == f32_type ? unpack_float(c, f32_type, in.ftz) >= 0 : s32(c) >= 0)
                           ? a
                           : b));
  } else if (d.name == "cvta") {
    bool from_generic = d.take("to");
    u64 window = window_of(d.take_space());
    Type t = d.take_type();
    d.dst(d.arg(0), t);
    decode_address(d, t, d.arg(1), from_generic ? -window : window);
  } else if (d.name == "isspacep") {
    in.space = d.take_space();
    d.operands(pred_type, {u64_type});
    scalar(in, is_in_space);
  } else {
    return false;
  }
  return true;
}

}  // namespace emulator
