// CUDA's device maths. The fast intrinsics are the exact functions here.
#pragma once

#include <math.h>    // NOLINT(modernize-deprecated-headers): for the global overloads
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers)

#include <cstring>
#include <type_traits>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

/// Saturates, and turns NaN into 0, as a GPU does.
inline int saturate_to_int(float x) {
  if (x != x) return 0;
  if (x >= 2147483648.0F) return 2147483647;
  return x <= -2147483648.0F ? -2147483647 - 1 : static_cast<int>(x);
}

}  // namespace dvrprof::detail

// These are templates so that they give way to a program's own, such as those of NVIDIA's
// helper_math.h. Their types are fixed, so they still win over std::min under `using namespace`.
#define DVRPROF_DETAIL_MIN_MAX(Result, A, B)       \
  template <class = void>                          \
  constexpr Result(min)(A a, B b) {                \
    return dvrprof::detail::lesser<Result>(a, b);  \
  }                                                \
  template <class = void>                          \
  constexpr Result(max)(A a, B b) {                \
    return dvrprof::detail::greater<Result>(a, b); \
  }
#define DVRPROF_DETAIL_MIN_MAX_FAMILY(Signed, Unsigned) \
  DVRPROF_DETAIL_MIN_MAX(Signed, Signed, Signed)        \
  DVRPROF_DETAIL_MIN_MAX(Unsigned, Unsigned, Unsigned)  \
  DVRPROF_DETAIL_MIN_MAX(Unsigned, Signed, Unsigned)    \
  DVRPROF_DETAIL_MIN_MAX(Unsigned, Unsigned, Signed)
DVRPROF_DETAIL_MIN_MAX_FAMILY(int, unsigned)
DVRPROF_DETAIL_MIN_MAX_FAMILY(long, unsigned long)
DVRPROF_DETAIL_MIN_MAX_FAMILY(long long, unsigned long long)
#undef DVRPROF_DETAIL_MIN_MAX_FAMILY
#undef DVRPROF_DETAIL_MIN_MAX

#define DVRPROF_DETAIL_MIN_MAX(Result, A, B)                     \
  template <class = void>                                        \
  Result(min)(A a, B b) {                                        \
    return fmin(static_cast<Result>(a), static_cast<Result>(b)); \
  }                                                              \
  template <class = void>                                        \
  Result(max)(A a, B b) {                                        \
    return fmax(static_cast<Result>(a), static_cast<Result>(b)); \
  }
DVRPROF_DETAIL_MIN_MAX(float, float, float)
DVRPROF_DETAIL_MIN_MAX(double, double, double)
DVRPROF_DETAIL_MIN_MAX(double, float, double)
DVRPROF_DETAIL_MIN_MAX(double, double, float)
#undef DVRPROF_DETAIL_MIN_MAX

// glibc has these from 2.42 on.
#if !defined(__GLIBC__) || __GLIBC__ * 100 + __GLIBC_MINOR__ < 242
template <class = void>
float rsqrtf(float x) {
  return 1 / sqrtf(x);
}
template <class = void>
double rsqrt(double x) {
  return 1 / sqrt(x);
}
#endif
inline float norm3df(float x, float y, float z) { return sqrtf(x * x + y * y + z * z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3df(x, y, z); }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return 1 / sqrtf(x); }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

// Macros, because glibc declares functions with these names and does not export them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf

inline int __float2int_rn(float x) { return dvrprof::detail::saturate_to_int(nearbyintf(x)); }
inline int __float2int_rz(float x) { return dvrprof::detail::saturate_to_int(x); }
inline int __float2int_rd(float x) { return dvrprof::detail::saturate_to_int(floorf(x)); }
inline int __float2int_ru(float x) { return dvrprof::detail::saturate_to_int(ceilf(x)); }
inline float __int2float_rn(int x) { return static_cast<float>(x); }
inline float __uint2float_rn(unsigned x) { return static_cast<float>(x); }

inline int __float_as_int(float x) { return dvrprof::detail::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return dvrprof::detail::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return dvrprof::detail::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return dvrprof::detail::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return dvrprof::detail::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return dvrprof::detail::bit_cast<double>(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(static_cast<unsigned>(x)); }
inline int __clzll(long long x) {
  return x == 0 ? 64 : __builtin_clzll(static_cast<unsigned long long>(x));
}
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (x >> bit & 1U);
  return reversed;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return dvrprof::detail::u64{a} * b >> 32; }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }

// The cache operators change no value.
#define DVRPROF_DETAIL_LOAD(name) \
  template <class T>              \
  T name(const T* address) {      \
    return *address;              \
  }
#define DVRPROF_DETAIL_STORE(name)                   \
  template <class T>                                 \
  void name(T* address, std::remove_cv_t<T> value) { \
    *address = value;                                \
  }
DVRPROF_DETAIL_LOAD(__ldg)
DVRPROF_DETAIL_LOAD(__ldca)
DVRPROF_DETAIL_LOAD(__ldcg)
DVRPROF_DETAIL_LOAD(__ldcs)
DVRPROF_DETAIL_LOAD(__ldlu)
DVRPROF_DETAIL_LOAD(__ldcv)
DVRPROF_DETAIL_STORE(__stwb)
DVRPROF_DETAIL_STORE(__stcg)
DVRPROF_DETAIL_STORE(__stcs)
DVRPROF_DETAIL_STORE(__stwt)
#undef DVRPROF_DETAIL_LOAD
#undef DVRPROF_DETAIL_STORE
