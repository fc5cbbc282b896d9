#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace examples {

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

struct NamedBuffer {
  const char* name;
  const void* pointer;
  std::size_t bytes;
};

/// An array in an allocation of its own. Unlike thrust::device_vector it uses cudaMalloc on the CPU
/// back end too, and so is aligned as on a GPU.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : size_(size) {
    T* memory = nullptr;
    check(cudaMalloc(&memory, bytes()));
    data_.reset(memory);
  }
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    check(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice));
  }

  T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  NamedBuffer named(const char* name) const { return {name, data(), bytes()}; }

  void clear() const { check(cudaMemset(data(), 0, bytes())); }

  T at(std::size_t index) const {
    T value{};
    check(cudaMemcpy(&value, data() + index, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
  }

  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    check(cudaMemcpy(values.data(), data(), bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  struct Free {
    void operator()(T* memory) const { cudaFree(memory); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

}  // namespace examples
