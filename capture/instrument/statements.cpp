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

/// Whether the fetch uses a texture object, with coordinates that TexturePoint can hold.
bool is_plain_fetch(const Statement& statement) {
  return statement.name == "tex" &&
         statement.arguments.at(1).item(0).kind == Argument::is_register &&
         (has_modifier(statement, {"1d"}) ||
          (has_modifier(statement, {"2d", "3d"}) && statement.modifiers.back() == "f32"));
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
  u32 width = 1;
  for (const std::string_view modifier : statement.modifiers) {
    space = ptx::space_named(modifier).value_or(space);
    if (is_one_of(modifier, {"v2", "v4", "v8"})) width *= modifier[1] - '0';
    if (const ptx::Type type = ptx::Type::named(modifier); type.kind != ptx::Type::none)
      width *= type.bytes;
  }
  const bool has_result = statement.name != "st" && statement.name != "red";
  return access_to(statement.arguments.at(has_result ? 1 : 0), kind_of(statement), space, width);
}

MemoryUse plain_fetch(const Statement& statement) {
  const Argument& brackets = statement.arguments.at(1);
  const u32 axes = has_modifier(statement, {"3d"}) ? 3 : has_modifier(statement, {"2d"}) ? 2 : 1;
  MemoryUse use{{.role = EntryField::fetch,
                 .kind = Kind::texture,
                 .detail = statement.modifiers.back() == "f32" ? axes : 0},
                {&brackets.item(0)}};
  for (u32 axis = 0; axis < axes; ++axis) use.operands.push_back(&brackets.items.back().item(axis));
  return use;
}

}  // namespace

bool may_change_lanes(const Statement& statement) {
  return is_one_of(statement.name,
                   {"bra", "brx", "ret", "exit", "trap", "call", "bar", "barrier"}) ||
         has_modifier(statement, {"sync"});
}

std::vector<MemoryUse> memory_uses(const Statement& statement) {
  if (is_plain_fetch(statement)) return {plain_fetch(statement)};
  if (is_small_copy(statement)) {
    const auto width = static_cast<u32>(statement.arguments.at(2).number.bits);
    MemoryUse read = access_to(statement.arguments[1], kind_of(statement), Space::global, width);
    const size_t policies = has_modifier(statement, {"L2::cache_hint"}) ? 1 : 0;
    if (statement.arguments.size() > 3 + policies) read.source_size = &statement.arguments[3];
    return {read, access_to(statement.arguments[0], Kind::store, Space::shared, width)};
  }
  if (!is_plain_access(statement)) return {};
  MemoryUse use = plain_access(statement);
  if (use.probe.space == Space::constant || use.probe.space == Space::param) return {};
  return {use};
}

bool has_unseen_access(const Statement& statement) {
  if (is_plain_access(statement) || is_small_copy(statement) || is_plain_fetch(statement))
    return false;
  return is_one_of(statement.name, {"st", "red", "tex", "tld4", "suld", "sust", "sured", "ldmatrix",
                                    "stmatrix", "multimem"}) ||
         (statement.name == "wmma" && has_modifier(statement, {"load", "store"})) ||
         (statement.name == "cp" && has_modifier(statement, {"global"}));
}

}  // namespace instrument
