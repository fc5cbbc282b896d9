// The driver's calls that launch kernels and ask about them.
#include <algorithm>
#include <span>
#include <vector>

#include "emulator/driver/api.hpp"

namespace driver {
namespace {

CUfunction as_function(CUkernel kernel) { return reinterpret_cast<CUfunction>(kernel); }

/// The arguments may come as an array of pointers, or within `extra` as one buffer.
CUresult launch(CUfunction function, const CUlaunchConfig& config, void** arguments, void** extra,
                bool is_cooperative) {
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  std::vector<void*> unpacked;
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra != CU_LAUNCH_PARAM_BUFFER_POINTER) continue;  // NOLINT(*-no-int-to-ptr)
    if (arguments != nullptr) return CUDA_ERROR_INVALID_VALUE;
    for (size_t offset = 0;
         cuFuncGetParamInfo(function, unpacked.size(), &offset, nullptr) == CUDA_SUCCESS;)
      unpacked.push_back(static_cast<char*>(extra[1]) + offset);
    arguments = unpacked.data();
  }
  const auto start = is_cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel;
  return result_of(start(function, {config.gridDimX, config.gridDimY, config.gridDimZ},
                         {config.blockDimX, config.blockDimY, config.blockDimZ}, arguments,
                         config.sharedMemBytes, config.hStream));
}

}  // namespace
}  // namespace driver

using namespace driver;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
DRIVER_CALL(cuLaunchKernel,
            (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
             unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
             CUstream stream, void** arguments, void** extra)) {
  return launch(function, {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream},
                arguments, extra, false);
}
DRIVER_CALL(cuLaunchCooperativeKernel,
            (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
             unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
             CUstream stream, void** arguments)) {
  return launch(function, {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream},
                arguments, nullptr, true);
}
DRIVER_CALL(cuLaunchKernelEx,
            (const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra)) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  bool is_cooperative = false;
  for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& [x, y, z] = attribute.value.clusterDim;
      if (x * y * z > 1) return CUDA_ERROR_NOT_SUPPORTED;
    }
    is_cooperative |=
        attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0;
  }
  return launch(function, *config, arguments, extra, is_cooperative);
}

DRIVER_FORWARD(cuFuncGetParamInfo,
               (CUfunction function, size_t index, size_t* offset, size_t* bytes),
               cudaFuncGetParamInfo(function, index, offset, bytes))
DRIVER_CALL(cuFuncGetAttribute, (int* value, CUfunction_attribute attribute, CUfunction function)) {
  cudaFuncAttributes known{};
  if (const cudaError_t error = cudaFuncGetAttributes(&known, function)) return result_of(error);
  const int by_number[] = {known.maxThreadsPerBlock,
                           static_cast<int>(known.sharedSizeBytes),
                           static_cast<int>(known.constSizeBytes),
                           static_cast<int>(known.localSizeBytes),
                           known.numRegs,
                           known.ptxVersion,
                           known.binaryVersion,
                           known.cacheModeCA,
                           known.maxDynamicSharedSizeBytes,
                           known.preferredShmemCarveout};
  return answer(value, attribute < std::ssize(by_number) ? by_number[attribute] : 0);
}
DRIVER_FORWARD(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value),
               cudaFuncSetAttribute(function, static_cast<cudaFuncAttribute>(attribute), value))
DRIVER_FORWARD(cuFuncSetCacheConfig, (CUfunction function, CUfunc_cache config),
               cudaFuncSetCacheConfig(function, static_cast<cudaFuncCache>(config)))
DRIVER_CALL(cuKernelGetAttribute,
            (int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice)) {
  return cuFuncGetAttribute(value, attribute, as_function(kernel));
}
DRIVER_CALL(cuKernelSetAttribute,
            (CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice)) {
  return cuFuncSetAttribute(as_function(kernel), attribute, value);
}

DRIVER_FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessor,
               (int* blocks, CUfunction function, int threads, size_t shared_bytes),
               cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads,
                                                             shared_bytes))

// The largest block with which an SM holds the most threads.
DRIVER_CALL(cuOccupancyMaxPotentialBlockSize,
            (int* least_grid, int* block, CUfunction function, CUoccupancyB2DSize shared_bytes_of,
             size_t shared_bytes, int limit)) {
  int most_threads = 0, sms = 0, best_blocks = 0, best_threads = 0;
  if (const CUresult error =
          cuFuncGetAttribute(&most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function))
    return error;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  for (int threads = limit != 0 ? std::min(limit, most_threads) : most_threads; threads > 0;
       threads = (threads - 1) / 32 * 32) {
    int blocks = 0;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, function, threads,
        shared_bytes_of != nullptr ? shared_bytes_of(threads) : shared_bytes);
    if (blocks * threads > best_blocks * best_threads) best_blocks = blocks, best_threads = threads;
  }
  answer(least_grid, best_blocks * sms);
  return answer(block, best_threads);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
