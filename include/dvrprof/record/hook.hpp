// Chooses the hooks of a translation unit. DVRPROF_DETAIL_HOOKS is 0 where there are none: they are
// disabled, or a host compiler is building a file of a CUDA program.
#pragma once

#include "dvrprof/detail/config.hpp"

#if DVRPROF_DETAIL_CUDA
#include <cuda_runtime.h>

#include "dvrprof/record/cuda/graphs.hpp"
#else
#include "dvrprof/cpu/cuda.hpp"
#endif

#if defined(DVRPROF_DISABLE) || (DVRPROF_DETAIL_CUDA && !defined(__CUDACC__))
#define DVRPROF_DETAIL_HOOKS 0
#elif DVRPROF_DETAIL_CUDA
#define DVRPROF_DETAIL_HOOKS 1
#include "dvrprof/record/cuda/hook.cuh"
#else
#define DVRPROF_DETAIL_HOOKS 1
#include "dvrprof/record/host/hook.hpp"
#endif

#define DVRPROF_DETAIL_INLINE DVRPROF_DETAIL_HD __forceinline__
