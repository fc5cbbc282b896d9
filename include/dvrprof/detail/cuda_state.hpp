// Keeps dvrprof's CUDA calls from changing what the application sees.
#pragma once

#include <cuda_runtime.h>

#include <future>
#include <string>

#include "dvrprof/detail/cuda_memory.hpp"

namespace dvrprof::detail {

/// Throws unless there is a GPU to use.
inline int current_device() {
  int device = 0;
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) status = count == 0 ? cudaErrorNoDevice : cudaGetDevice(&device);
  if (status == cudaSuccess) return device;
  cudaGetLastError();
  throw Error(std::string("dvrprof: no usable CUDA GPU (") + cudaGetErrorString(status) +
              "); to profile without one, build the same source against dvrprof::cpu");
}

/// An attribute of the current device. Throws if the query fails.
inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, current_device()), "query the GPU");
  return value;
}

/// Makes a device current for the lifetime of this object.
class DeviceScope {
 public:
  explicit DeviceScope(int device) {
    // Setting the current device again would replace a context that the application chose.
    changed_ = cudaGetDevice(&before_) == cudaSuccess && before_ != device;
    if (changed_) cudaSetDevice(device);
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (changed_) cudaSetDevice(before_);
  }

 private:
  int before_ = 0;
  bool changed_;
};

/// Returns work(), which it runs with the device current.
///
/// CUDA keeps one last error for each thread, and has no call to restore it. CUB would clear an
/// error that the application has yet to fetch, or fail on it. So if an error is pending, the work
/// runs on a new thread.
template <class Work>
auto on_device(int device, const Work& work) {
  const auto run = [&] {
    const DeviceScope scope(device);
    return work();
  };
  return cudaPeekAtLastError() == cudaSuccess ? run() : std::async(std::launch::async, run).get();
}

}  // namespace dvrprof::detail
