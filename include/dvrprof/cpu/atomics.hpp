// CUDA's atomics and fences. Blocks run on several host threads, so these are real atomics.
#pragma once

#include <type_traits>

namespace dvrprof::detail {

/// Keeps an operand from taking part in deduction, so that atomicAdd(&unsigned_value, 1) works.
template <class T>
using Operand = std::remove_cv_t<T>;

/// Replaces *address by update(*address) and returns the old value.
template <class T, class Update>
T atomic_update(T* address, const Update& update) {
  T old;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  for (;;) {
    T fresh = update(old);
    if (__atomic_compare_exchange(address, &old, &fresh, true, __ATOMIC_ACQ_REL,
                                  __ATOMIC_RELAXED)) {
      return old;
    }
  }
}

}  // namespace dvrprof::detail

#define DVRPROF_DETAIL_ATOMIC(name, result)                                                     \
  template <class T>                                                                            \
  T name(T* address, dvrprof::detail::Operand<T> value) {                                       \
    return dvrprof::detail::atomic_update(address,                                              \
                                          [=]([[maybe_unused]] T old) -> T { return result; }); \
  }
DVRPROF_DETAIL_ATOMIC(atomicAdd, old + value)
DVRPROF_DETAIL_ATOMIC(atomicSub, old - value)
DVRPROF_DETAIL_ATOMIC(atomicExch, value)
DVRPROF_DETAIL_ATOMIC(atomicMin, value < old ? value : old)
DVRPROF_DETAIL_ATOMIC(atomicMax, value > old ? value : old)
DVRPROF_DETAIL_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
DVRPROF_DETAIL_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
DVRPROF_DETAIL_ATOMIC(atomicAnd, (old & value))
DVRPROF_DETAIL_ATOMIC(atomicOr, old | value)
DVRPROF_DETAIL_ATOMIC(atomicXor, old ^ value)
#undef DVRPROF_DETAIL_ATOMIC

template <class T>
T atomicCAS(T* address, dvrprof::detail::Operand<T> expected, dvrprof::detail::Operand<T> value) {
  return dvrprof::detail::atomic_update(address,
                                        [=](T old) { return old == expected ? value : old; });
}

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
