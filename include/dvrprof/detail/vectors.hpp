// Vector instructions on the host. The types are the compiler's own, so the same source runs on any
// processor; on x86 the hot loops are compiled a second time, for AVX2.
#pragma once

#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "dvrprof/detail/config.hpp"

// Unrolls a loop of up to four iterations over an array of vectors, so that it stays in registers.
#if defined(__CUDA_ARCH__)
#define DVRPROF_DETAIL_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define DVRPROF_DETAIL_UNROLL
#else
#define DVRPROF_DETAIL_UNROLL _Pragma("GCC unroll 4")
#endif

namespace dvrprof::detail {

constexpr u32 vector_words = 8;
// NOLINTNEXTLINE(modernize-use-using): nvcc takes the attribute only in this form
typedef u32 Words __attribute__((vector_size(4 * vector_words), aligned(4), may_alias));

/// Vectors are passed by reference, since their calling convention depends on the instruction set.
inline Words& words_at(u32* first) { return *reinterpret_cast<Words*>(first); }
inline const Words& words_at(const u32* first) { return *reinterpret_cast<const Words*>(first); }

constexpr u32 vector_longs = 4;
// NOLINTNEXTLINE(modernize-use-using): as above
typedef u64 Longs __attribute__((vector_size(8 * vector_longs), aligned(8), may_alias));

inline const Longs& longs_at(const u64* first) { return *reinterpret_cast<const Longs*>(first); }

/// An array of 32 masks, in which entry i is the bit of lane i.
inline const u32* lane_bits() {
  struct Bits {
    u32 of[warp_size]{};
    constexpr Bits() {
      for (u32 lane = 0; lane < warp_size; ++lane) of[lane] = 1U << lane;
    }
  };
  alignas(32) static constexpr Bits bits;
  return bits.of;
}

inline u32 or_of(const Words& words) {
  u64 pairs[vector_words / 2];
  std::memcpy(pairs, &words, sizeof pairs);
  const u64 all = pairs[0] | pairs[1] | pairs[2] | pairs[3];
  return static_cast<u32>(all | all >> 32);
}

constexpr u32 vector_bytes = 16;
// NOLINTNEXTLINE(modernize-use-using): as above
typedef signed char Bytes __attribute__((vector_size(vector_bytes)));

inline Bytes in_all_bytes(u32 value) { return Bytes{} + static_cast<signed char>(value); }

/// A bit for each byte of the result of a comparison.
inline u32 bits_of(Bytes compared) {
#ifdef __SSE2__
  return static_cast<u32>(_mm_movemask_epi8(reinterpret_cast<__m128i>(compared)));
#else
  u32 bits = 0;
  for (u32 i = 0; i < vector_bytes; ++i) bits |= (compared[i] & 1U) << i;
  return bits;
#endif
}

/// A bit for each word of the result of a comparison.
inline u32 bits_of(const Words& compared) {
#ifdef __SSE2__
  __m128 halves[2];
  std::memcpy(halves, &compared, sizeof halves);
  return static_cast<u32>(_mm_movemask_ps(halves[0]) | _mm_movemask_ps(halves[1]) << 4);
#else
  return or_of(compared & words_at(lane_bits()));
#endif
}

/// Adds `count` to those of the 32 `counts` whose bit is set in `lanes`.
inline void add_to_lanes(u32* counts, u32 lanes, u32 count) {
  DVRPROF_DETAIL_UNROLL
  for (u32 first = 0; first < warp_size; first += vector_words) {
    const Words& bits = words_at(lane_bits() + first);
    words_at(counts + first) += __builtin_convertvector((bits & lanes) == bits, Words) & count;
  }
}

#if defined(__x86_64__) && !defined(__AVX2__)

/// Whether run_vectorised() may use AVX2. Tests clear it to run the portable code.
DVRPROF_DETAIL_SHARED inline bool allow_avx2 = true;

template <class Body>
__attribute__((target("avx2,bmi,bmi2,popcnt"), flatten)) void run_with_avx2(const Body& body) {
  body();
}

/// Runs body(), compiled for AVX2 with all that it inlines if the processor supports AVX2.
template <class Body>
void run_vectorised(const Body& body) {
  if (allow_avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    run_with_avx2(body);
  } else {
    body();
  }
}

#else

DVRPROF_DETAIL_SHARED inline bool allow_avx2 = false;

template <class Body>
void run_vectorised(const Body& body) {
  body();
}

#endif

}  // namespace dvrprof::detail
