// Loads, stores and waits by which blocks can signal each other, on both back ends.
#pragma once

#include "dvrprof/record/hook.hpp"

#if DVRPROF_DETAIL_CUDA
#include <cuda/atomic>
#else
#include <sched.h>
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

#if DVRPROF_DETAIL_CUDA

template <class T>
using DeviceAtomic = cuda::atomic_ref<T, cuda::thread_scope_device>;

template <class T>
__device__ T load_relaxed(T* address) {
  return DeviceAtomic<T>(*address).load(cuda::memory_order_relaxed);
}
template <class T>
__device__ T load_acquire(T* address) {
  return DeviceAtomic<T>(*address).load(cuda::memory_order_acquire);
}
template <class T>
__device__ void store_release(T* address, T value) {
  DeviceAtomic<T>(*address).store(value, cuda::memory_order_release);
}

/// Goes into each turn of a wait. The pauses grow, so that thousands of idle blocks do not crowd
/// the counters that the busy ones need.
__device__ inline void let_others_run(u32 waits) { __nanosleep(256U << (waits < 7 ? waits : 7)); }

#else

template <class T>
T load_relaxed(T* address) {
  return __atomic_load_n(address, __ATOMIC_RELAXED);
}
template <class T>
T load_acquire(T* address) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}
template <class T>
void store_release(T* address, T value) {
  __atomic_store_n(address, value, __ATOMIC_RELEASE);
}

/// The warp's other lanes, and then other host threads.
inline void let_others_run(u32 /*waits*/) {
  meetings().meet_active(~0U);
  ::sched_yield();
}

#endif

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
