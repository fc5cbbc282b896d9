// Chooses the back end of a translation unit, and names the integer types used throughout.
#pragma once

#if __cplusplus < 201703L
#error "dvrprof needs C++17 or later; add -std=c++17"
#endif

#include <cstddef>
#include <cstdint>

// nvcc implies CUDA. A host compiler needs DVRPROF_CUDA, which dvrprof::dvrprof sets.
// DVRPROF_DETAIL_MODE names an inline namespace, so that units built in different modes can be
// linked together without one's inline functions replacing the other's.
#if defined(__CUDACC__) || defined(__NVCC__) || defined(DVRPROF_CUDA)
#define DVRPROF_DETAIL_CUDA 1
#define DVRPROF_DETAIL_MODE on_cuda
#else
#define DVRPROF_DETAIL_CUDA 0
#define DVRPROF_DETAIL_MODE on_cpu
#endif

#ifdef __CUDACC__
#define DVRPROF_DETAIL_HD __host__ __device__
#else
#define DVRPROF_DETAIL_HD
#endif

// nvcc parses each file a second time, for its device code. Leaving the bodies of host functions
// out of that pass shortens the compile.
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
#define DVRPROF_DETAIL_DEVICE_PASS 1
#else
#define DVRPROF_DETAIL_DEVICE_PASS 0
#endif

// For the small functions of the simulators' inner loops, which only work well once inlined.
#define DVRPROF_DETAIL_HOT DVRPROF_DETAIL_HD __attribute__((always_inline)) inline

// Lets a host-device template call a host-only or device-only callback with no nvcc warning.
#if defined(__NVCC__) && defined(__CUDACC__)
#define DVRPROF_DETAIL_ANY_CALLEE _Pragma("nv_exec_check_disable")
#else
#define DVRPROF_DETAIL_ANY_CALLEE
#endif

// Marks process-wide state. Default visibility makes all shared libraries use one copy.
#define DVRPROF_DETAIL_SHARED __attribute__((visibility("default")))

namespace dvrprof::detail {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = unsigned long long;  // the type that CUDA's 64-bit atomics take

constexpr u32 warp_size = 32;
constexpr u32 all_lanes = 0xffffffffU;

/// Ceiling of a / b.
DVRPROF_DETAIL_HD constexpr u64 divide_up(u64 a, u64 b) { return (a + b - 1) / b; }

/// The number of bits that values up to `largest` need.
constexpr u32 bit_width(u64 largest) { return largest == 0 ? 0 : 1 + bit_width(largest >> 1); }

DVRPROF_DETAIL_HOT u32 count_bits(u32 mask) {
#ifdef __CUDA_ARCH__
  return __popc(mask);
#else
  return __builtin_popcount(mask);
#endif
}

/// The index of the lowest bit of a mask that is not 0.
DVRPROF_DETAIL_HOT u32 lowest_bit(u32 mask) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(mask)) - 1;
#else
  return __builtin_ctz(mask);
#endif
}

/// Scatters the bits of x (the SplitMix64 finaliser of Steele, Lea and Flood).
DVRPROF_DETAIL_HD constexpr u64 mix(u64 x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

/// A quicker hash than mix(), of which only the high bits are good. It spreads neighbouring keys
/// evenly.
DVRPROF_DETAIL_HD constexpr u64 fibonacci_hash(u64 key) { return key * 0x9e3779b97f4a7c15ULL; }

/// Calls visit(lane) for each bit of mask, lowest first. Host only.
template <class Visit>
inline void for_each_lane(u32 mask, Visit&& visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<u32>(__builtin_ctz(mask)));
}

}  // namespace dvrprof::detail
