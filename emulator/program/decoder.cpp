#include "emulator/program/decoder.hpp"

#include <algorithm>

namespace emulator {
namespace {

u8 cell_of(Type type) {
  require(type.bytes <= 8);
  return type == pred_type ? 0 : type.bytes == 8 ? 8 : 4;
}

}  // namespace

bool Decoder::take(std::string_view modifier) {
  auto it = std::find(modifiers.begin(), modifiers.end(), modifier);
  if (it == modifiers.end()) return false;
  modifiers.erase(it);
  return true;
}

int Decoder::take_one_of(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices)
    if (take(choice)) return int(&choice - choices.begin());
  return -1;
}

int Decoder::need(std::initializer_list<std::string_view> choices) {
  int index = take_one_of(choices);
  require(index >= 0);
  return index;
}

void Decoder::ignore(std::initializer_list<std::string_view> ignored) {
  for (std::string_view modifier : ignored) take(modifier);
}

void Decoder::ignore_prefix(std::string_view prefix) {
  std::erase_if(modifiers, [&](std::string_view modifier) { return modifier.starts_with(prefix); });
}

Type Decoder::take_type() {
  for (std::string_view modifier : modifiers)
    if (Type type = Type::named(modifier); type.kind) return take(modifier), type;
  throw Unsupported{};
}

Space Decoder::take_space() {
  for (std::string_view modifier : modifiers)
    if (auto space = space_named(modifier)) return take(modifier), *space;
  return Space::generic;
}

const Argument& Decoder::arg(size_t i) const {
  require(i < args.size());
  return args[i];
}

Operand Decoder::constant(u64 value, u8 cell, bool shareable) {
  if (auto known = constants_.find({value, cell}); shareable && known != constants_.end())
    return known->second;
  Operand operand{constant_bytes_, Operand::constants, cell};
  constant_bytes_ += std::max<u32>(cell * warp_size, sizeof(Row));
  function.constants.resize(constant_bytes_ / sizeof(Row));
  if (!cell) store_as(function.constant(operand), value ? all_lanes : 0);
  for (int lane = 0; lane < warp_size; lane++)
    std::memcpy(function.constant(operand) + size_t(lane) * cell, &value, cell);
  if (shareable) constants_[{value, cell}] = operand;
  return operand;
}

void Decoder::push(Operand operand) {
  require(in.count < std::size(in.op));
  in.op[in.count++] = operand;
}

void Decoder::dst(const Argument& arg, Type type) {
  require(arg.kind == Argument::is_sink ||
          (arg.kind == Argument::is_register && arg.reg.cell == cell_of(type)));
  push(arg.kind == Argument::is_sink ? new_register(cell_of(type)) : Operand::of(arg.reg));
  in.dsts++;
}

void Decoder::src(const Argument& arg, Type type) {
  if (arg.kind == Argument::is_register) {
    require(arg.reg.cell == cell_of(type) && !arg.offset);
    push(Operand::of(arg.reg));
  } else if (arg.kind == Argument::is_symbol) {
    require(arg.space != Space::local);
    push(constant(arg.number.bits + arg.offset, cell_of(type), !is_dynamic_shared(arg)));
    if (is_dynamic_shared(arg)) function.dynamic_shared.push_back(in.op[in.count - 1]);
  } else {
    require(arg.kind == Argument::is_number);
    src(arg.number.as(type), type);
  }
}

void Decoder::src(u64 value, Type type) { push(constant(value, cell_of(type))); }

void Decoder::operands(Type result, std::initializer_list<Type> sources) {
  require(args.size() == sources.size() + 1);
  dst(args[0], result);
  size_t i = 1;
  for (Type type : sources) src(args[i++], type);
}

void Decoder::any_width(const Argument& arg, Type type, bool is_dst) {
  if (arg.kind == Argument::is_register && arg.reg.cell == 8) type = u64_type;
  is_dst ? dst(arg, type) : src(arg, type);
}

void Decoder::address(const Argument& list) {
  Argument base = list.item(0);
  in.offset = base.offset;
  base.offset = 0;
  if (in.space == Space::param && !function.text->is_kernel) in.space = Space::local;
  if (base.kind == Argument::is_symbol) in.space = base.space;
  if (base.kind == Argument::is_symbol && base.space == Space::local) {
    // Register 0 of every call frame holds the base address of the frame's local variables.
    in.offset += s64(base.number.bits);
    push({0, Operand::registers, 8});
  } else {
    any_width(base, base.kind == Argument::is_register ? u32_type : u64_type, false);
  }
}

}  // namespace emulator
