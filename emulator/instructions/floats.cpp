#include "emulator/instructions/floats.hpp"

#include <cfenv>
#include <cmath>

#include "emulator/instructions/lanewise.hpp"

namespace emulator {
namespace {

struct SmallFormat {
  int mantissa_bits, bias;
  explicit SmallFormat(Type type)
      : mantissa_bits(type.kind == Type::bfloat ? 7 : 10),
        bias(type.kind == Type::bfloat ? 127 : 15) {}
  u32 infinity() const { return (2 * bias + 1) << mantissa_bits; }
};

u64 flush(u64 bits, Type type) {
  if (type == f64_type) return bits;
  if (type == f32_type) return bits & 0x7F800000 ? bits : bits & 0x80000000;
  return bits & SmallFormat(type).infinity() ? bits : bits & 0x8000;
}

}  // namespace

double round_to_integral(double value, Round round) {
  switch (round) {
    case Round::zero:
      return std::trunc(value);
    case Round::down:
      return std::floor(value);
    case Round::up:
      return std::ceil(value);
    default:
      return std::isfinite(value) ? std::copysign(value - std::remainder(value, 1.0), value)
                                  : value;
  }
}

double unpack_float(u64 bits, Type type, bool flush_subnormal) {
  if (flush_subnormal) bits = flush(bits, type);
  if (type == f64_type) return std::bit_cast<double>(bits);
  if (type == f32_type) return std::bit_cast<float>(u32(bits));
  SmallFormat f(type);
  u32 magnitude = bits & 0x7FFF, exponent = magnitude >> f.mantissa_bits,
      mantissa = magnitude & low_bits(f.mantissa_bits);
  double value = magnitude >= f.infinity() ? (mantissa ? NAN : INFINITY)
                 : exponent                ? std::ldexp(mantissa | 1 << f.mantissa_bits,
                                                        int(exponent) - f.bias - f.mantissa_bits)
                                           : std::ldexp(mantissa, 1 - f.bias - f.mantissa_bits);
  return bits & 0x8000 ? -value : value;
}

u64 pack_float(double value, Type type, Round round) {
  if (type == f64_type) return to_cell(value);
  if (type == f32_type) return to_cell(float(value));
  if (std::isnan(value)) return 0x7FFF;
  SmallFormat f(type);
  u32 sign = std::signbit(value) << 15;
  if (std::isinf(value)) return sign | f.infinity();
  int exponent = value == 0 ? 1 - f.bias : std::max(std::ilogb(value), 1 - f.bias);
  u64 steps =
      u64(std::abs(round_to_integral(std::ldexp(value, f.mantissa_bits - exponent), round)));
  u64 magnitude = (u64(exponent + f.bias - 1) << f.mantissa_bits) + steps;
  bool towards_zero = round == Round::zero || round == (sign ? Round::up : Round::down);
  return sign | std::min<u64>(magnitude, f.infinity() - towards_zero);
}

u64 pack_result(const Instruction& in, double value) {
  if (in.saturate) value = value > 0 ? std::min(value, 1.0) : 0;
  if (in.relu && value < 0) value = 0;
  u64 bits = pack_float(value, in.type, in.round);
  return in.ftz ? flush(bits, in.type) : bits;
}

RoundingMode::RoundingMode(Round round) : round_(round) {
  static constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (round != Round::nearest) std::fesetround(modes[int(round)]);
}

RoundingMode::~RoundingMode() {
  if (round_ != Round::nearest) std::fesetround(FE_TONEAREST);
}

void run_scalar(Warp& w, const Instruction& in, u32 mask) {
  const RoundingMode mode(in.round);
  for_lanes(mask, [&](int lane) {
    u64 s[4] = {};
    for (int i = 0; i < in.count - in.dsts; i++) s[i] = w.read(in.src(i), lane);
    w.write(in.op[0], lane, in.scalar(in, s[0], s[1], s[2], s[3]));
  });
}

}  // namespace emulator
