// Conversions between doubles and the bits of each PTX floating-point type.
#pragma once

#include "emulator/program/program.hpp"

namespace emulator {

// For a paired type these handle one 16-bit element.
double unpack_float(u64 bits, Type type, bool flush_subnormal = false);
u64 pack_float(double value, Type type,
               Round round);  // f32 follows the CPU's rounding mode instead of `round`
u64 pack_result(const Instruction& in, double value);  // also applies .ftz, .sat and .relu
double round_to_integral(double value, Round round);

// Sets the CPU's rounding mode for as long as it lives.
class RoundingMode {
 public:
  explicit RoundingMode(Round round);
  ~RoundingMode();
  RoundingMode(const RoundingMode&) = delete;

 private:
  Round round_;
};

}  // namespace emulator
