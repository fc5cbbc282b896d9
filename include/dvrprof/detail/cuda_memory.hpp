// Checked CUDA calls and owned device memory. A plain host compiler can build this.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <string>
#include <vector>

#include "dvrprof/detail/error.hpp"

namespace dvrprof::detail {

[[noreturn]] __attribute__((cold)) inline void throw_cuda_error(cudaError_t status,
                                                                const char* doing) {
  cudaGetLastError();  // clear the error, or the application's next check would report it too
  throw Error(std::string("dvrprof: cannot ") + doing + ": " + cudaGetErrorString(status));
}

/// Throws for a failed call. `doing` completes "cannot ...".
inline void check_cuda(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) throw_cuda_error(status, doing);
}

/// Sets `count` elements of device memory to zero, and returns the first.
template <class T>
T* clear_on_device(T* array, std::size_t count) {
  if (count != 0) check_cuda(cudaMemset(array, 0, count * sizeof(T)), "clear GPU memory");
  return array;
}

/// Copies a host container, which has data() and size(), to device memory, and returns the copy.
template <class T, class Values>
T* copy_to_device(T* to, const Values& values) {
  static_assert(std::is_same_v<decltype(values.data()), const T*>);
  const std::size_t bytes = values.size() * sizeof(T);
  if (bytes != 0)
    check_cuda(cudaMemcpy(to, values.data(), bytes, cudaMemcpyHostToDevice), "copy to the GPU");
  return to;
}

/// An uninitialised array in device memory that only grows.
template <class T>
class DeviceArray {
 public:
  /// Makes room for `count` elements. Growing discards the contents.
  T* reserve(std::size_t count) {
    if (count > capacity_) {
      // Regrow with 25% to spare, so that slowly rising sizes do not reallocate every time.
      const std::size_t capacity = capacity_ == 0 ? count : count + count / 4;
      data_.reset();
      capacity_ = 0;
      void* memory = nullptr;
      const std::string doing = "allocate " + std::to_string(capacity * sizeof(T)) +
                                " bytes on the GPU (lower DVRPROF_RING_BYTES, the frame size or "
                                "Options::window_requests)";
      check_cuda(cudaMalloc(&memory, capacity * sizeof(T)), doing.c_str());
      data_.reset(static_cast<T*>(memory));
      capacity_ = capacity;
    }
    return data();
  }

  T* zeroed(std::size_t count) { return clear_on_device(reserve(count), count); }

  template <class Values>
  T* upload(const Values& values) {
    return copy_to_device(reserve(values.size()), values);
  }

  T* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(T* memory) const { cudaFree(memory); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t capacity_ = 0;
};

/// Copies `count` elements from the device, after all earlier work of the default stream.
template <class T>
void download(void* to, const T* from, std::size_t count) {
  if (count == 0) return;
  check_cuda(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDeviceToHost), "copy from the GPU");
}

template <class T>
std::vector<T> download(const T* from, std::size_t count) {
  std::vector<T> values(count);
  download(values.data(), from, count);
  return values;
}

}  // namespace dvrprof::detail
