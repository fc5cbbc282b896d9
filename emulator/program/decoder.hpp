// The Decoder turns one parsed PTX statement into an Instruction.
#pragma once

#include <initializer_list>

#include "emulator/program/program.hpp"

namespace emulator {

// Thrown for a statement that cannot be decoded. The program fails only if a warp executes it.
using Unsupported = MissingOperand;

// Whether `arg` is an extern __shared__ array, whose address follows all static shared memory.
inline bool is_dynamic_shared(const Argument& arg) {
  return arg.variable && arg.space == Space::shared && arg.variable->external;
}

class Decoder {
 public:
  explicit Decoder(Function& function) : function(function) {}

  // Methods that consume opcode modifiers. One that is left over makes the instruction unsupported.
  bool take(std::string_view modifier);
  // Returns the index of the choice that is present, or -1. need() throws if there is none.
  int take_one_of(std::initializer_list<std::string_view> choices);
  int need(std::initializer_list<std::string_view> choices);
  void ignore(std::initializer_list<std::string_view> modifiers);
  void ignore_prefix(std::string_view prefix);
  Type take_type();
  Space take_space();

  // Methods that append operands to `in`. Add all destinations before the sources.
  const Argument& arg(size_t i) const;
  void dst(const Argument& arg, Type type);
  void src(const Argument& arg, Type type);
  void src(u64 value, Type type);
  // Appends one destination and all sources, in PTX order.
  void operands(Type result, std::initializer_list<Type> sources);
  // Like dst() or src(), but accepts a register wider than `type`.
  void any_width(const Argument& arg, Type type, bool is_dst);
  // Appends a memory operand; sets in.offset, and maybe in.space.
  void address(const Argument& arg);

  Operand new_register(u8 cell) { return {function.register_count++, Operand::registers, cell}; }

  Function& function;
  std::string_view name;
  std::vector<std::string_view> modifiers;
  std::vector<Argument> args;
  Instruction in;

 private:
  Operand constant(u64 value, u8 cell, bool shareable = true);
  void push(Operand operand);

  std::map<std::pair<u64, u8>, Operand> constants_;
  u32 constant_bytes_ = 0;
};

inline void require(bool condition) {
  if (!condition) throw Unsupported{};
}

// One decoder per instruction family. Each returns false for an opcode of another family.
bool decode_float(Decoder&);
bool decode_integer(Decoder&);
bool decode_move(Decoder&);
bool decode_convert(Decoder&);
bool decode_memory(Decoder&);
bool decode_async(Decoder&);
bool decode_warp(Decoder&);
bool decode_texture(Decoder&);
bool decode_surface(Decoder&);
bool decode_probe(Decoder&);
Builtin builtin_named(std::string_view name);  // printf, assert, malloc or free; else null

}  // namespace emulator
