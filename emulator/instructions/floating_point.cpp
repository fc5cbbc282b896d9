// Floating-point arithmetic, and comparisons of every type. The .approx forms use the C library's
// result.
#include <algorithm>
#include <cmath>
#include <limits>

#include "emulator/instructions/floats.hpp"
#include "emulator/instructions/lanewise.hpp"

namespace emulator {
namespace {

template <class T>
T minimum(T a, T b) {
  return std::isnan(a)   ? b
         : std::isnan(b) ? a
         : a == b        ? std::bit_cast<T>(std::bit_cast<Cell<T>>(a) | std::bit_cast<Cell<T>>(b))
         : a < b         ? a
                         : b;
}

template <class T>
T maximum(T a, T b) {
  return -minimum(-a, -b);
}

// The slow path: applies F for one lane, with any float type, rounding mode and modifier. f32 is
// computed in float, not double, so that the result is rounded only once.
template <class F>
u64 general(const Instruction& in, u64 a, u64 b, u64 c, u64) {
  auto element = [&](int shift) {
    auto value = [&](u64 bits) { return unpack_float(bits >> shift, in.type, in.ftz); };
    return pack_result(in, in.type == f32_type
                               ? F{}(float(value(a)), float(value(b)), float(value(c)))
                               : F{}(value(a), value(b), value(c)));
  };
  return in.type.paired ? element(0) | element(16) << 16 : element(0);
}

template <class T>
T flushed(T x) {
  return std::abs(x) < std::numeric_limits<T>::min() ? std::copysign(T(0), x) : x;
}

template <int Sources, class T, bool Ftz, class F>
Handler fast() {
  static constexpr auto run = [](T a, T b, T c) -> T {
    return Ftz ? flushed(F{}(flushed(a), flushed(b), flushed(c))) : F{}(a, b, c);
  };
  if constexpr (Sources == 1)
    return vectorised([](T a) { return run(a, a, a); });
  else if constexpr (Sources == 2)
    return vectorised([](T a, T b) { return run(a, b, b); });
  else
    return vectorised([](T a, T b, T c) { return run(a, b, c); });
}

// Runs in.inner under the instruction's rounding mode.
void run_rounded(Warp& w, const Instruction& in, u32 mask) {
  const RoundingMode mode(in.round);
  in.inner(w, in, mask);
}

template <int Sources, bool Vectorise = true, class F>
void arithmetic(Decoder& d, F) {
  Instruction& in = d.in;
  require(d.args.size() == Sources + 1);
  d.dst(d.arg(0), in.type);
  for (int i = 1; i <= Sources; i++) d.src(d.arg(i), in.type);
  scalar(in, general<F>);
  if constexpr (Vectorise) {
    if (in.saturate || in.type.is_half()) return;
    in.run = in.type == f64_type ? fast<Sources, double, false, F>()
             : in.ftz            ? fast<Sources, float, true, F>()
                                 : fast<Sources, float, false, F>();
    if (in.round != Round::nearest) in.inner = std::exchange(in.run, run_rounded);
  }
}

#define OF(expression) \
  []<class T>(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) -> T { return expression; }

// A comparison operator is stored as the bit set of the outcomes for which it is true.
enum Outcome : u8 { is_less = 1, is_equal = 2, is_greater = 4, is_unordered = 8 };

u8 take_comparison(Decoder& d) {
  if (int i = d.take_one_of({"lo", "ls", "hi", "hs"}); i >= 0)
    return (i < 2 ? is_less : is_greater) | (i & 1 ? is_equal : 0);
  return 1 + d.need({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu",
                     "neu", "geu"});
}

bool compare(const Instruction& in, u64 a, u64 b) {
  auto outcome = [](auto x, auto y) {
    return x < y ? is_less : x == y ? is_equal : x > y ? is_greater : is_unordered;
  };
  Type t = in.from;
  return in.outcomes &
         (t.is_float() ? outcome(unpack_float(a, t, in.ftz), unpack_float(b, t, in.ftz))
                       : outcome(integer_value(a, t), integer_value(b, t)));
}

template <class T>
Handler fast_comparison(u8 outcomes) {
  switch (outcomes) {
    case is_less:
      return vectorised([](T a, T b) { return a < b; });
    case is_equal:
      return vectorised([](T a, T b) { return a == b; });
    case is_less | is_equal:
      return vectorised([](T a, T b) { return a <= b; });
    case is_greater:
      return vectorised([](T a, T b) { return a > b; });
    case is_greater | is_equal:
      return vectorised([](T a, T b) { return a >= b; });
    case is_less | is_greater | is_unordered:
      return vectorised([](T a, T b) { return a != b; });
    default:
      break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    switch (outcomes & ~is_unordered) {  // the ordered forms of these four were handled above
      case is_less:
        return vectorised([](T a, T b) { return !(a >= b); });
      case is_less | is_equal:
        return vectorised([](T a, T b) { return !(a > b); });
      case is_greater:
        return vectorised([](T a, T b) { return !(a <= b); });
      case is_greater | is_equal:
        return vectorised([](T a, T b) { return !(a < b); });
      default:
        break;
    }
  }
  return nullptr;
}

void general_setp(Warp& w, const Instruction& in, u32 mask) {
  u32 low = 0, high = 0;
  for_lanes(mask, [&](int lane) {
    u64 a = w.read(in.src(0), lane), b = w.read(in.src(1), lane);
    low |= u32(compare(in, a, b)) << lane;
    if (in.from.paired) high |= u32(compare(in, a >> 16, b >> 16)) << lane;
  });
  write_comparison(w, in, low, in.from.paired ? high : ~low, mask);
}

// setp.ftz. Flushing only matters if a source is subnormal; otherwise the fast handler is exact.
void flushing_setp(Warp& w, const Instruction& in, u32 mask) {
  const u32 *a = w.cells<u32>(in.src(0)), *b = w.cells<u32>(in.src(1));
  u32 subnormal = 0;
  for (int lane = 0; lane < warp_size; lane++)
    subnormal |=
        u32((a[lane] & 0x7FFFFFFF) - 1 < 0x7FFFFF) | u32((b[lane] & 0x7FFFFFFF) - 1 < 0x7FFFFF);
  (subnormal ? general_setp : in.inner)(w, in, mask);
}

u64 set(const Instruction& in, u64 a, u64 b, u64 c, u64) {
  auto element = [&](int shift) -> u64 {
    bool holds = compare(in, a >> shift, b >> shift);
    if (in.count == 4) holds = in.mode == 0 ? holds & c : in.mode == 1 ? holds | c : holds ^ c;
    return !holds               ? 0
           : in.type.is_float() ? pack_float(1, in.type, Round::nearest)
                                : low_bits(in.from.paired ? 16 : 32);
  };
  return in.from.paired ? element(0) | element(16) << 16 : element(0);
}

void decode_comparison(Decoder& d) {
  Instruction& in = d.in;
  in.outcomes = take_comparison(d);
  in.ftz = d.take("ftz");
  int combine = d.take_one_of({"and", "or", "xor"});
  in.mode = combine;
  in.type = d.name == "set" ? d.take_type() : pred_type;
  in.from = d.take_type();
  for (size_t i = 0; i < d.arg(0).length(); i++) d.dst(d.arg(0).item(i), in.type);
  d.src(d.arg(1), in.from);
  d.src(d.arg(2), in.from);
  if (combine >= 0) d.src(d.arg(3), pred_type);
  if (d.name == "set") return scalar(in, set);

  u8 outcomes = in.outcomes;
  if (in.from.is_integer())
    in.run = by_integer(in.from, [&]<class T>(T) {
      return fast_comparison<T>(outcomes == (is_less | is_greater) ? outcomes | is_unordered
                                                                   : outcomes);
    });
  else if (!in.from.is_half())
    in.run =
        in.from == f32_type ? fast_comparison<float>(outcomes) : fast_comparison<double>(outcomes);
  if (in.run && in.ftz) in.inner = std::exchange(in.run, flushing_setp);
  if (!in.run) in.run = general_setp;
}

u64 testp(const Instruction& in, u64 a, u64, u64, u64) {
  int kind = in.type == f32_type ? std::fpclassify(from_cell<float>(a))
                                 : std::fpclassify(from_cell<double>(a));
  bool results[] = {
      kind != FP_NAN && kind != FP_INFINITE, kind == FP_INFINITE, kind != FP_NAN, kind == FP_NAN,
      kind == FP_NORMAL || kind == FP_ZERO,  kind == FP_SUBNORMAL};
  return results[in.mode];
}

}  // namespace

bool decode_float(Decoder& d) {
  Instruction& in = d.in;
  std::string_view name = d.name;
  if (name == "setp" || name == "set") return decode_comparison(d), true;
  if (std::none_of(d.modifiers.begin(), d.modifiers.end(),
                   [](auto m) { return Type::named(m).is_float(); }))
    return false;
  in.type = d.take_type();
  in.round = Round(std::max(d.take_one_of({"rn", "rz", "rm", "rp"}), 0));
  in.ftz = d.take("ftz"), in.saturate = d.take("sat"), in.relu = d.take("relu");
  bool approximate = d.take("approx");
  d.ignore({"full"});

  if (name == "add")
    arithmetic<2>(d, OF(a + b));
  else if (name == "sub")
    arithmetic<2>(d, OF(a - b));
  else if (name == "mul")
    arithmetic<2>(d, OF(a * b));
  else if (name == "fma" || name == "mad")
    arithmetic<3>(d, OF(std::fma(a, b, c)));
  else if (name == "div" && approximate)
    arithmetic<2>(d, OF(std::abs(b) > T(0x1p126) ? a * std::copysign(T(0), b) : a / b));
  else if (name == "div")
    arithmetic<2>(d, OF(a / b));
  else if (name == "neg")
    arithmetic<1>(d, OF(-a));
  else if (name == "abs")
    arithmetic<1>(d, OF(std::abs(a)));
  else if (name == "copysign")
    arithmetic<2>(d, OF(std::copysign(b, a)));
  else if (name == "min" && d.take("NaN"))
    arithmetic<2, false>(d, OF(a != a || b != b ? a + b : minimum(a, b)));
  else if (name == "max" && d.take("NaN"))
    arithmetic<2, false>(d, OF(a != a || b != b ? a + b : maximum(a, b)));
  else if (name == "min")
    arithmetic<2>(d, OF(minimum(a, b)));
  else if (name == "max")
    arithmetic<2>(d, OF(maximum(a, b)));
  else if (name == "rcp")
    arithmetic<1>(d, OF(1 / a));
  else if (name == "sqrt")
    arithmetic<1>(d, OF(std::sqrt(a)));
  else if (name == "rsqrt")
    arithmetic<1>(d, OF(1 / std::sqrt(double(a))));
  else if (name == "sin")
    arithmetic<1, false>(d, OF(std::sin(a)));
  else if (name == "cos")
    arithmetic<1, false>(d, OF(std::cos(a)));
  else if (name == "tanh")
    arithmetic<1, false>(d, OF(std::tanh(a)));
  else if (name == "lg2")
    arithmetic<1>(d, OF(std::log2(a)));
  else if (name == "ex2")
    arithmetic<1>(d, OF(std::exp2(a)));
  else {
    require(name == "testp");
    in.mode = d.need({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
    d.operands(pred_type, {in.type});
    scalar(in, testp);
  }
  return true;
}

}  // namespace emulator
