// What the model needs to know of a program's memory and kernels, asked of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

namespace dvrprof::detail {

/// Whether kernels reach this address over PCIe. An integrated GPU shares the host's DRAM, and so
/// has no such memory. Call it through on_device(), since it may clear the thread's last error.
inline bool is_in_host_memory(const void* pointer) {
  cudaPointerAttributes attributes{};
  int device = 0, integrated = 0;
  if (cudaPointerGetAttributes(&attributes, pointer) != cudaSuccess) {
    cudaGetLastError();
    return false;
  }
  return attributes.type == cudaMemoryTypeHost && cudaGetDevice(&device) == cudaSuccess &&
         cudaDeviceGetAttribute(&integrated, cudaDevAttrIntegrated, device) == cudaSuccess &&
         integrated == 0;
}

/// The shared-memory carve-out that a kernel prefers, for KernelNeeds::preferred_carveout. The
/// kernel's attribute comes first, then its cudaFuncSetCacheConfig, and then the device's setting.
inline int preferred_carveout_of(const cudaFuncAttributes& kernel,
                                 cudaFuncCache config = cudaFuncCachePreferNone) {
  if (kernel.preferredShmemCarveout >= 0) return kernel.preferredShmemCarveout;
  if (config == cudaFuncCachePreferNone) cudaDeviceGetCacheConfig(&config);
  switch (config) {
    case cudaFuncCachePreferL1:
      return 0;
    case cudaFuncCachePreferEqual:
      return 50;
    case cudaFuncCachePreferShared:
      return 100;
    default:
      return -1;
  }
}

}  // namespace dvrprof::detail
