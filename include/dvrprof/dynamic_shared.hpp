#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include "dvrprof/detail/config.hpp"

#if !DVRPROF_DETAIL_CUDA
#include "dvrprof/cpu/threads.hpp"
#endif

namespace dvrprof {
inline namespace DVRPROF_DETAIL_MODE {

// The block's dynamic shared memory, of LaunchConfig::shared_bytes. It stands for
// `extern __shared__ T name[]`, which has no meaning that a plain C++ compiler could be given.
#ifdef __CUDACC__
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char dvrprof_dynamic_shared[];
  return reinterpret_cast<T*>(dvrprof_dynamic_shared);
}
#elif !DVRPROF_DETAIL_CUDA
template <class T>
T* dynamic_shared() {
  return static_cast<T*>(detail::meetings().dynamic_shared());
}
#endif

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
