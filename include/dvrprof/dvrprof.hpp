// All of dvrprof. Files that only hold kernels can include the lighter hooks.hpp instead.
//
// A .cu file that includes this header supplies the GPU simulator to the whole program.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include "dvrprof/frame.hpp"
#include "dvrprof/hooks.hpp"
#include "dvrprof/launch.hpp"

#if defined(__CUDACC__) && DVRPROF_DETAIL_HOLDS_PROFILER && !defined(DVRPROF_DISABLE)
#include "dvrprof/record/cuda/decode_ring.cuh"
#include "dvrprof/simulate/cuda/simulator.cuh"

namespace dvrprof::detail {
[[maybe_unused]] static const bool supplies_gpu_simulator =
    (gpu_simulator = gpu_sim::simulate_on_gpu, gpu_decoder = decode_on_gpu, true);
}  // namespace dvrprof::detail
#endif

#include "dvrprof/detail/restore_macros.inc"
