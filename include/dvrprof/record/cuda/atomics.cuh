// Atomics for the hooks, made of reductions and plain loads.
//
// ptxas puts a YIELD into any function that has a volatile load, or an atomic that returns a value.
// A YIELD releases the lanes that wait to reconverge anywhere in the kernel. They then stay apart,
// so one rare YIELD can triple the requests that the hooks see. On sm_90 the parted groups can also
// meet in one warp collective with different masks, which is an illegal instruction.
//
// A thread's load sees its own reduction of that word, which only L2 has carried out. So a load
// that follows one is never stale.
#pragma once

#include "dvrprof/record/cuda/ring.hpp"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

#if __CUDA_ARCH__ < 700
#error "dvrprof needs compute capability 7.0 or later; pass -arch=sm_75 or newer"
#endif

/// Tells the compiler that a pointer is to global memory, so that it emits no generic access.
template <class T>
static __device__ __forceinline__ T* global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// The mask of the lanes below this one. The asm is volatile so that no register caches the mask.
static __device__ __forceinline__ u32 lanes_below() {
  u32 mask = 0;
  asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
  return mask;
}

static __device__ __forceinline__ bool is_lowest_of(u32 lanes) {
  return (lanes & lanes_below()) == 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define DVRPROF_DETAIL_REDUCTION(name, T, operation, constraint)           \
  static __device__ __forceinline__ void name(T& word, T value) {          \
    asm volatile("red.global." operation " [%0], %1;"                      \
                 :                                                         \
                 : "l"(__cvta_generic_to_global(&word)), constraint(value) \
                 : "memory");                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
DVRPROF_DETAIL_REDUCTION(reduce_add, u32, "add.u32", "r")
DVRPROF_DETAIL_REDUCTION(reduce_add, u64, "add.u64", "l")
DVRPROF_DETAIL_REDUCTION(reduce_max, u32, "max.u32", "r")
DVRPROF_DETAIL_REDUCTION(reduce_max, u64, "max.u64", "l")
DVRPROF_DETAIL_REDUCTION(reduce_or, u32, "or.b32", "r")
DVRPROF_DETAIL_REDUCTION(reduce_or, u64, "or.b64", "l")
#undef DVRPROF_DETAIL_REDUCTION

/// Proposes a value for a word that began as 0, and returns the one proposal that all threads get.
/// The top bit is not part of the value. It is set in the word, and in the result: see `sealed`.
template <class T>
static __device__ __forceinline__ T agree(T& word, T proposal) {
  reduce_max(word, proposal & ~sealed<T>);
  reduce_or(word, sealed<T>);  // from here on, no proposal is greater
  return word;
}

static __device__ __forceinline__ u32 cycles() {
  u32 now = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now));
  return now;
}

/// Waits for `duration` clock cycles. It spins, since __nanosleep() would add a YIELD.
static __device__ __forceinline__ void pause(u32 duration) {
#pragma unroll 1
  for (const u32 end = cycles() + duration; static_cast<int>(end - cycles()) > 0;) {
  }
}

/// A counter's bits from 48 up count the threads that are inside fetch_add() on it.
constexpr u64 contender_unit = 1ULL << 48;

/// As atomicAdd, for sums below contender_unit, but it returns only the low half. A thread adds its
/// amount, and itself as a contender. If it then reads that it is the only one, all other amounts
/// in the word came before its own. Otherwise it takes both back, and tries again after a random
/// time.
static __device__ __forceinline__ u32 fetch_add(u64* const& word, const u32& amount) {
  constexpr u32 first_wait_bits = 10, last_wait_bits = 24;
#pragma unroll 1
  for (u32 bits = first_wait_bits;; bits = ::min(bits + 1, last_wait_bits)) {
    // One lane at a time: lanes that ran in lockstep would collide on every try.
    if (is_lowest_of(__activemask())) {
      reduce_add(*word, contender_unit + amount);
      const u64 seen = *global(word);
      const bool is_alone = seen < 2 * contender_unit;
      reduce_add(*word, 0 - contender_unit - (is_alone ? 0 : amount));
      if (is_alone) return static_cast<u32>(seen) - amount;
      pause(cycles() * 0x9e3779b9U >> (32 - bits));
    }
  }
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
