#pragma once

#include <cmath>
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
  Gpu gpu =
      make_gpu(device.name, std::to_string(device.major) + '.' + std::to_string(device.minor),
               static_cast<u32>(device.multiProcessorCount), static_cast<u64>(device.l2CacheSize));
  // CUDA gives clocks in kHz and the bus width in bits. DRAM transfers twice in each cycle.
  gpu.clock_mhz = device_attribute(cudaDevAttrClockRate) / 1e3;
  gpu.dram_gb_per_s = std::round(device_attribute(cudaDevAttrMemoryClockRate) * 2.0 *
                                 device_attribute(cudaDevAttrGlobalMemoryBusWidth) / 8e6);
  if (device.major >= 9 && device.pageableMemoryAccessUsesHostPageTables != 0)
    gpu.host_gb_per_s = nvlink_c2c_gb_per_s;
  fill_in_rates(gpu);
  return gpu;
#else
  return find_gpu(default_gpu_name);
#endif
}

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
