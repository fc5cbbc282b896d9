// The part of CUDA C++ that kernels and their callers commonly use, for a plain C++ compiler.
// docs/hooks.md lists it. The names are CUDA's, and so they are global.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include "dvrprof/cpu/atomics.hpp"
#include "dvrprof/cpu/maths.hpp"
#include "dvrprof/cpu/runtime.hpp"
#include "dvrprof/cpu/textures.hpp"
#include "dvrprof/cpu/threads.hpp"
#include "dvrprof/cpu/vector_types.hpp"

// Thrust may have defined these two already.
#ifndef __host__
#define __host__
#endif
#ifndef __device__
#define __device__
#endif
#define __global__
// The tag goes into the variable's symbol, by which constants.hpp finds it.
#define __constant__ __attribute__((abi_tag("dvrprof_constant")))
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
// Empty, because the standard library writes __attribute__((__noinline__)).
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
// A host thread runs one block at a time, so what it owns the block shares.
#define __shared__ thread_local

#include "dvrprof/detail/restore_macros.inc"
