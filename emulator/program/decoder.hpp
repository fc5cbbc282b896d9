// What an instruction's decoder works with: one parsed statement, and the Instruction it fills in.
#pragma once

#include <initializer_list>

#include "emulator/program/program.hpp"

namespace emulator {

// Thrown by a decoder. The run stops if a warp ever reaches the instruction.
using Unsupported = MissingOperand;

// Dynamic shared memory has its address only once a kernel's static shared memory is known.
inline bool is_dynamic_shared(const Argument& arg) {
  return arg.variable && arg.space == Space::shared && arg.variable->external;
}

class Decoder {
 public:
  explicit Decoder(Function& function) : function(function) {}

  // Modifiers. One that no decoder takes makes the instruction unsupported.
  bool take(std::string_view modifier);
  int take_one_of(std::initializer_list<std::string_view> choices);  // its index, or -1
  int need(std::initializer_list<std::string_view> choices);
  void ignore(std::initializer_list<std::string_view> modifiers);
  void ignore_prefix(std::string_view prefix);
  Type take_type();
  Space take_space();

  // Operands: all destinations first, then the sources.
  const Argument& arg(size_t i) const;
  void dst(const Argument& arg, Type type);
  void src(const Argument& arg, Type type);
  void src(u64 value, Type type);
  void operands(Type result,
                std::initializer_list<Type> sources);  // all of them, in the written order
  void any_width(const Argument& arg, Type type,
                 bool is_dst);        // the register may be wider than the type
  void address(const Argument& arg);  // a source; sets in.offset, may change in.space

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

// Each returns false if the opcode is not one of its own.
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
Builtin builtin_named(std::string_view name);  // null if there is none

}  // namespace emulator
