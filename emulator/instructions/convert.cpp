// The PTX instruction cvt: conversions between integer and floating-point types.
#include <algorithm>
#include <cmath>

#include "emulator/instructions/floats.hpp"
#include "emulator/instructions/lanewise.hpp"

namespace emulator {
namespace {

template <class To, class From>
void integer_to_integer(Warp& w, const Instruction& in, u32 mask) {
  auto sign_bit = [](Type t) { return t.is_signed() ? 1ull << (t.bits() - 1) : 0; };
  const To from_mask = low_bits(in.from.bits()), from_sign = sign_bit(in.from),
           to_mask = low_bits(in.type.bits()), to_sign = sign_bit(in.type);
  const From* source = w.cells<From>(in.op[1]);
  alignas(64) To results[warp_size];
  for (int lane = 0; lane < warp_size; lane++) {
    To value = ((To(source[lane]) & from_mask) ^ from_sign) - from_sign;
    results[lane] = ((value & to_mask) ^ to_sign) - to_sign;
  }
  w.commit(in.op[0], results, mask);
}

u64 saturated(s128 value, Type type) {
  s128 most = low_bits(type.bits() - type.is_signed());
  return std::clamp<s128>(value, type.is_signed() ? -most - 1 : 0, most);
}

u64 float_to_integer(const Instruction& in, u64 a, u64, u64, u64) {
  double value = round_to_integral(unpack_float(a, in.from, in.ftz), in.round);
  if (std::isnan(value))
    return in.from == f64_type || in.type.bytes == 8 ? in.type.extend(1ull << (in.type.bits() - 1))
                                                     : 0;
  return saturated(s128(std::clamp(value, -0x1p65, 0x1p65)), in.type);
}

u64 integer_to_float(const Instruction& in, u64 a, u64, u64, u64) {
  long double exact =
      in.from.is_signed() ? (long double)s64(in.from.extend(a)) : (long double)in.from.extend(a);
  return pack_result(in, in.type == f32_type ? double(float(exact)) : double(exact));
}

// A nonzero in.mode rounds to an integral value. For f16x2 and bf16x2, `a` goes to the upper half.
u64 float_to_float(const Instruction& in, u64 a, u64 b, u64, u64) {
  auto element = [&](u64 bits) {
    double value = unpack_float(bits, in.from, in.ftz && in.from == f32_type);
    return pack_result(in, in.mode ? round_to_integral(value, in.round) : value);
  };
  return in.type.paired ? element(a) << 16 | element(b) : element(a);
}

template <Round R>
float whole(float x) {
  return R == Round::zero   ? std::trunc(x)
         : R == Round::down ? std::floor(x)
         : R == Round::up   ? std::ceil(x)
                            : std::nearbyint(x);
}

template <Round R>
Handler fast_from_f32(Type to) {
  if (to == f32_type) return vectorised([](float a) { return whole<R>(a); });
  if (to == s32_type)
    return vectorised([](float a) -> s32 {
      s32 value = s32(whole<R>(a < 0x1p31f ? std::max(a, -0x1p31f) : 0.f));
      return a >= 0x1p31f ? INT32_MAX : value;
    });
  if (to == u32_type)
    return vectorised([](float a) -> u32 {
      return a >= 0x1p32f ? UINT32_MAX : a > 0 ? u32(whole<R>(a)) : 0;
    });
  return nullptr;
}

// A vectorised handler for the conversions that are common in inner loops; null for the others.
Handler fast_float(const Instruction& in) {
  if (in.saturate && in.type == f32_type && in.from == f32_type && !in.mode) {
    return in.ftz ? vectorised([](float a) { return a >= 0x1p-126F ? std::min(a, 1.F) : 0.F; })
                  : vectorised([](float a) { return a > 0 ? std::min(a, 1.F) : 0.F; });
  }
  if (in.saturate || in.relu || in.op[0].cell != in.type.bytes ||
      in.op[1].cell != std::max<u8>(in.from.bytes, 4))
    return nullptr;
  if (in.from == f32_type && in.mode) {
    if (in.round == Round::nearest) return fast_from_f32<Round::nearest>(in.type);
    if (in.round == Round::zero) return fast_from_f32<Round::zero>(in.type);
    if (in.ftz) return nullptr;
    return in.round == Round::down ? fast_from_f32<Round::down>(in.type)
                                   : fast_from_f32<Round::up>(in.type);
  }
  if (in.round != Round::nearest || in.mode || in.ftz) return nullptr;
  if (in.type == f32_type && in.from.is_integer() && in.from.bytes > 1)
    return by_integer(in.from, []<class T>(T) { return vectorised([](T a) { return float(a); }); });
  if (in.type == f32_type && in.from == f64_type)
    return vectorised([](double a) { return float(a); });
  if (in.type == f64_type && in.from == f32_type)
    return vectorised([](float a) { return double(a); });
  if (in.type == f64_type && in.from == s32_type)
    return vectorised([](s32 a) { return double(a); });
  return nullptr;
}

}  // namespace

bool decode_convert(Decoder& d) {
  if (d.name != "cvt") return false;
  Instruction& in = d.in;
  int rounding = d.take_one_of({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  in.round = Round(std::max(rounding, 0) % 4);
  in.mode = rounding >= 4;
  in.ftz = d.take("ftz"), in.saturate = d.take("sat"), in.relu = d.take("relu");
  in.type = d.take_type(), in.from = d.take_type();
  in.ftz &= in.type == f32_type || (in.from == f32_type && !in.type.is_half());
  require(d.args.size() == 2u + in.type.paired && !in.from.paired);
  d.any_width(d.arg(0), in.type, true);
  for (size_t i = 1; i < d.args.size(); i++) d.any_width(d.arg(i), in.from, false);

  if (in.type.is_float() || in.from.is_float()) {
    scalar(in, !in.type.is_float()  ? float_to_integer
               : in.from.is_float() ? float_to_float
                                    : integer_to_float);
    if (Handler fast = fast_float(in)) in.run = fast;
  } else if (in.saturate) {
    scalar(in, FORMULA(saturated(integer_value(a, in.from), in.type)));
  } else if (in.op[0].cell == 8) {
    in.run = in.op[1].cell == 8 ? integer_to_integer<u64, u64> : integer_to_integer<u64, u32>;
  } else {
    in.run = in.op[1].cell == 8 ? integer_to_integer<u32, u64> : integer_to_integer<u32, u32>;
  }
  return true;
}

}  // namespace emulator
