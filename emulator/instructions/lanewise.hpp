// Two ways to turn a per-lane formula into an instruction handler:
//
// `in.run = vectorised([](u32 a, u32 b) -> u32 { ... })` computes all 32 lanes at once, inactive
// ones included, so the formula must never trap.
//
// `scalar(in, FORMULA(a + b))` calls the formula for each active lane. Use it for rare
// instructions.
#pragma once

#include <cmath>
#include <type_traits>
#include <utility>

#include "emulator/device/warp.hpp"
#include "emulator/program/decoder.hpp"

namespace emulator {

template <class T>
using Cell = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
inline T from_cell(Cell<T> cell) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<T>(cell);
  else
    return T(cell);
}

// Returns a value's register bits. Every f32 NaN becomes 0x7FFFFFFF, the only one a GPU produces.
template <class T>
inline Cell<T> to_cell(T value) {
  if constexpr (std::is_same_v<T, float>)
    return std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<u32>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<u64>(value);
  else
    return Cell<T>(value);
}

// The value of a register's bits, read as the signed or unsigned integer `type`.
inline s128 integer_value(u64 bits, Type type) {
  return type.is_signed() ? s128(s64(type.extend(bits))) : s128(type.extend(bits));
}

inline void no_op(Warp&, const Instruction&, u32) {}

// Writes the predicates of `setp.cmp[.and|.or|.xor] p[|q], a, b[, c]` from two lane masks.
inline void write_comparison(Warp& w, const Instruction& in, u32 holds, u32 fails, u32 mask) {
  if (in.count - in.dsts == 3) {
    u32 c = w.predicate(in.src(2));
    for (u32* bits : {&holds, &fails})
      *bits = in.mode == 0 ? *bits & c : in.mode == 1 ? *bits | c : *bits ^ c;
  }
  w.set_predicate(in.op[0], holds, mask);
  if (in.dsts == 2) w.set_predicate(in.op[1], fails, mask);
}

template <class F, class Result, class... Sources, size_t... I>
inline void run_lanes(Warp& w, const Instruction& in, u32 mask, Result (F::*)(Sources...) const,
                      std::index_sequence<I...>) {
  const void* sources[] = {w.cells<void>(in.src(I))...};
  auto compute = [&](int lane) {
    return F{}(from_cell<Sources>(static_cast<const Cell<Sources>*>(sources[I])[lane])...);
  };
  if constexpr (std::is_same_v<Result, bool>) {
    u32 bits = 0;
    for (int lane = 0; lane < warp_size; lane++) bits |= lane_bit[lane] & -u32(compute(lane));
    write_comparison(w, in, bits, ~bits, mask);
  } else {
    alignas(64) Cell<Result> results[warp_size];
    for (int lane = 0; lane < warp_size; lane++) results[lane] = to_cell(compute(lane));
    w.commit(in.op[0], results, mask);
  }
}

template <class F, class Result, class... Sources>
std::index_sequence_for<Sources...> source_indices(Result (F::*)(Sources...) const);

template <class F>
Handler vectorised(F) {
  return [](Warp& w, const Instruction& in, u32 mask) {
    run_lanes(w, in, mask, &F::operator(), decltype(source_indices(&F::operator())){});
  };
}

// Makes a Scalar of an expression. a to d are raw register bits; in.type.extend() gives values.
#define FORMULA(expression)                                                                  \
  []([[maybe_unused]] const Instruction& in, [[maybe_unused]] u64 a, [[maybe_unused]] u64 b, \
     [[maybe_unused]] u64 c, [[maybe_unused]] u64 d) -> u64 { return expression; }

void run_scalar(Warp& w, const Instruction& in, u32 mask);  // calls in.scalar for each active lane

inline void scalar(Instruction& in, Scalar formula) {
  in.run = run_scalar;
  in.scalar = formula;
}

// Returns make(T{}), where T is the C++ type with the width and sign of the PTX integer `type`.
template <class F>
Handler by_integer(Type type, F make) {
  require(type.is_integer() && type.bytes >= 2 && type.bytes <= 8);
  if (type.is_signed())
    return type.bytes == 2 ? make(s16{}) : type.bytes == 4 ? make(s32{}) : make(s64{});
  return type.bytes == 2 ? make(u16{}) : type.bytes == 4 ? make(u32{}) : make(u64{});
}

// Returns make(u64{}) for a 64-bit `type`, and otherwise make(u32{}).
template <class F>
Handler by_cell(Type type, F make) {
  return type.bytes == 8 ? make(u64{}) : make(u32{});
}

}  // namespace emulator
