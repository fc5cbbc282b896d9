// In the emulator the program and the core share one runtime, which has no contexts.
#include "capture/process/adapter.hpp"

#include <dlfcn.h>

#include "dvrprof/detail/cuda_memory.hpp"

namespace run::adapter {

cudaError_t get_attributes(const Kernel& kernel, cudaFuncAttributes& attributes) {
  return cudaFuncGetAttributes(&attributes, kernel.stub);
}

const void* handle_of_twin(const void* twin) { return twin; }

LaunchCall launch_of_node(cudaGraphNode_t node, cudaStream_t stream,
                          const std::vector<cudaLaunchAttribute>& attributes) {
  cudaKernelNodeParams own{};
  check_cuda(cudaGraphKernelNodeGetParams(node, &own), "read a graph's node");
  return {own.func,
          own.gridDim,
          own.blockDim,
          own.kernelParams,
          own.sharedMemBytes,
          stream,
          [=, attributes = attributes](const void* function) mutable {
            const cudaLaunchConfig_t config{
                own.gridDim, own.blockDim,      own.sharedMemBytes,
                stream,      attributes.data(), static_cast<u32>(attributes.size())};
            return cudaLaunchKernelExC(&config, function, own.kernelParams);
          }};
}

void find_variables(Images& /*images*/, Image& /*image*/, u32 /*architecture*/) {}

void* device_address(const Variable& variable, void** /*image_handle*/) {
  if (variable.is_managed) return *static_cast<void* const*>(variable.shadow);
  void* address = nullptr;
  if (cudaGetSymbolAddress(&address, variable.shadow) != cudaSuccess) cudaGetLastError();
  return address;
}

cudaError_t write_to_replacement(const Substitute& /*substitute*/, const void* shadow,
                                 const char* /*name*/, const void* value, size_t bytes) {
  return cudaMemcpyToSymbol(shadow, value, bytes);
}

const void* host_function(const Kernel& kernel) { return kernel.stub; }

void* runtime_function(const char* name) { return dlsym(RTLD_NEXT, name); }

void keep_context() {}
void in_kept_context(const std::function<void()>& work) { work(); }

}  // namespace run::adapter
