// Conversions between doubles and the bits of each PTX floating-point type.
#pragma once

#include "emulator/program/program.hpp"

namespace emulator {

// For f16x2 and bf16x2, these functions convert one 16-bit half.
double unpack_float(u64 bits, Type type, bool flush_subnormal = false);
// For f32 the CPU's current rounding mode applies, and `round` is ignored.
u64 pack_float(double value, Type type, Round round);
u64 pack_result(const Instruction& in, double value);  // applies .ftz, .sat and .relu, and packs
double round_to_integral(double value, Round round);

// Sets the CPU's rounding mode, and restores round-to-nearest on destruction.
class RoundingMode {
 public:
  explicit RoundingMode(Round round);
  ~RoundingMode();
  RoundingMode(const RoundingMode&) = delete;

 private:
  Round round_;
};

}  // namespace emulator
