#pragma once

#include <string>

#include "dvrprof/model/gpu_json.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/detail/cuda_memory.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

/// The model of the GPU in use, or the default one on the CPU back end.
inline Gpu default_gpu() {
#if DVRPROF_DETAIL_CUDA
  cudaDeviceProp device{};
  check_cuda(cudaGetDeviceProperties(&device, current_device()), "query the GPU");
  return make_gpu(device.name, std::to_string(device.major) + '.' + std::to_string(device.minor),
                  static_cast<u32>(device.multiProcessorCount),
                  static_cast<u64>(device.l2CacheSize));
#else
  return find_gpu(default_gpu_name);
#endif
}

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
