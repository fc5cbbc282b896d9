#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

using ptx::Argument;
using ptx::Space;
using ptx::Statement;

bool is_plain_access(const Statement& statement) {
  return is_one_of(statement.name, {"ld", "ldu", "st", "atom", "red"}) &&
         !has_modifier(statement, {"async", "bulk"});
}

bool is_small_copy(const Statement& statement) {
  return statement.name == "cp" && has_modifier(statement, {"ca", "cg"});
}

bool is_surface_access(const Statement& statement) {
  return is_one_of(statement.name, {"suld", "sust"});
}

/// The argument in brackets of a texture or surface instruction: the object and the coordinates.
const Argument& place_of(const Statement& statement) {
  return statement.arguments.at(only_writes(statement) ? 0 : 1);
}

/// Whether it is an instruction on a texture or surface object, in a form that CUDA C++ has. Only
/// handwritten PTX has the others: formatted surface writes, multisampling, and integer coordinates
/// beyond those of tex1Dfetch.
bool uses_object(const Statement& statement) {
  if (!(is_fetch(statement) || is_surface_access(statement)) ||
      place_of(statement).item(0).kind != Argument::is_register)
    return false;
  if (is_surface_access(statement)) return has_modifier(statement, {"b"});
  return statement.modifiers.back() == "f32" ||
         (has_modifier(statement, {"1d"}) && !has_modifier(statement, {"level", "grad"}));
}

/// The bytes that one lane of a load, a store or a surface access moves.
u32 width_of(const Statement& statement) {
  u32 width = 1;
  for (const std::string_view modifier : statement.modifiers) {
    if (is_one_of(modifier, {"v2", "v4", "v8"})) width *= modifier[1] - '0';
    if (const ptx::Type type = ptx::Type::named(modifier); type.kind != ptx::Type::none)
      width *= type.bytes;
  }
  return width;
}

Kind kind_of(const Statement& statement) {
  if (statement.name == "st") return Kind::store;
  if (statement.name == "atom" || statement.name == "red") return Kind::atomic;
  return Kind::load;
}

MemoryUse access_to(const Argument& brackets, Kind kind, Space space, u32 width) {
  const Argument& base = brackets.item(0);
  if (base.kind == Argument::is_symbol && space == Space::generic) space = base.space;
  return {{.role = EntryField::access,
           .kind = kind,
           .space = space,
           .width = width,
           .offset = base.offset},
          {&base}};
}

MemoryUse plain_access(const Statement& statement) {
  Space space = Space::generic;
  for (const std::string_view modifier : statement.modifiers)
    space = ptx::space_named(modifier).value_or(space);
  const bool has_result = statement.name != "st" && statement.name != "red";
  return access_to(statement.arguments.at(has_result ? 1 : 0), kind_of(statement), space,
                   width_of(statement));
}

FetchVariant variant_of(const Statement& statement) {
  const auto flag_if = [](bool condition, FetchVariant::Flag flag) { return condition ? flag : 0; };
  return {static_cast<u8>(
      flag_if(has_modifier(statement, {"a1d", "a2d", "acube"}), FetchVariant::layered) |
      flag_if(has_modifier(statement, {"cube", "acube"}), FetchVariant::cube) |
      flag_if(has_modifier(statement, {"level"}), FetchVariant::level) |
      flag_if(has_modifier(statement, {"grad"}), FetchVariant::gradients) |
      flag_if(statement.name == "tld4", FetchVariant::gather) |
      flag_if(is_surface_access(statement), FetchVariant::surface) |
      flag_if(has_modifier(statement, {"clamp"}), FetchVariant::clamps))};
}

/// Adds an operand for each axis, with both gradients along it: see EntryField::fetch_words().
void add_gradients(const Statement& statement, u32 axes, MemoryUse& use) {
  use.setup = ".reg .b32 dvrprof_along_y, dvrprof_gradients<3>; ";
  const auto round_into = [&](const std::string& word, const Argument& gradient) {
    use.setup += "mov.b32 " + word + ", " + Operand::of(gradient).text + "; ";
    use.setup += "add.u32 " + word + ", " + word + ", 0x8000; ";
  };
  for (u32 axis = 0; axis < axes; ++axis) {
    const std::string word = "dvrprof_gradients" + std::to_string(axis);
    round_into(word, statement.arguments.at(2).item(axis));
    round_into("dvrprof_along_y", statement.arguments.at(3).item(axis));
    use.setup.append("prmt.b32 " + word).append(", " + word + ", dvrprof_along_y, 0x7632; ");
    use.computed.push_back({word, Operand::narrow});
  }
}

MemoryUse object_use(const Statement& statement) {
  const FetchVariant variant = variant_of(statement);
  const bool is_surface = variant.has(FetchVariant::surface);
  const u32 axes = has_modifier(statement, {"3d", "cube", "acube"}) ? 3
                   : has_modifier(statement, {"2d", "a2d"})         ? 2
                                                                    : 1;
  const Argument &place = place_of(statement), &coordinates = place.items.back();
  MemoryUse use{{.role = EntryField::fetch,
                 .kind = only_writes(statement) ? Kind::store : Kind::texture,
                 .width = is_surface ? width_of(statement) : 0,
                 .detail = is_surface || statement.modifiers.back() == "f32" ? axes : 0,
                 .variant = variant},
                {&place.item(0)}};
  // In PTX, the layer comes before the coordinates.
  const u32 first = variant.has(FetchVariant::layered) ? 1 : 0;
  for (u32 axis = 0; axis < axes; ++axis) use.operands.push_back(&coordinates.item(first + axis));
  if (first != 0) use.operands.push_back(&coordinates.item(0));
  if (variant.has(FetchVariant::level)) use.operands.push_back(&statement.arguments.at(2));
  if (variant.has(FetchVariant::gradients)) add_gradients(statement, axes, use);
  return use;
}

}  // namespace

bool is_gpu_fence(const Statement& statement) {
  // ptxas puts a fence before a store or an atomic that releases.
  return (is_one_of(statement.name, {"membar", "fence"}) ||
          has_modifier(statement, {"release", "acq_rel"})) &&
         has_modifier(statement, {"gl", "gpu", "sys"}) && !has_modifier(statement, {"proxy"});
}

bool may_change_lanes(const Statement& statement) {
  return is_one_of(statement.name,
                   {"bra", "brx", "ret", "exit", "trap", "call", "bar", "barrier"}) ||
         has_modifier(statement, {"sync"});
}

std::vector<MemoryUse> memory_uses(const Statement& statement) {
  if (uses_object(statement)) return {object_use(statement)};
  if (is_small_copy(statement)) {
    const auto width = static_cast<u32>(statement.arguments.at(2).number.bits);
    MemoryUse read = access_to(statement.arguments[1], kind_of(statement), Space::global, width);
    const size_t policies = has_modifier(statement, {"L2::cache_hint"}) ? 1 : 0;
    if (statement.arguments.size() > 3 + policies) read.source_size = &statement.arguments[3];
    return {read, access_to(statement.arguments[0], Kind::store, Space::shared, width)};
  }
  if (!is_plain_access(statement)) return {};
  MemoryUse use = plain_access(statement);
  // At a fixed address of constant memory, all lanes read the same.
  const bool is_fixed = use.operands[0]->kind != Argument::is_register;
  if ((use.probe.space == Space::constant && is_fixed) || use.probe.space == Space::param)
    return {};
  return {use};
}

bool has_unseen_access(const Statement& statement) {
  if (is_plain_access(statement) || is_small_copy(statement) || uses_object(statement))
    return false;
  return is_one_of(statement.name, {"st", "red", "tex", "tld4", "suld", "sust", "sured", "ldmatrix",
                                    "stmatrix", "multimem"}) ||
         (statement.name == "wmma" && has_modifier(statement, {"load", "store"})) ||
         (statement.name == "cp" && has_modifier(statement, {"global"}));
}

}  // namespace instrument
