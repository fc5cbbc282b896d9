#pragma once

#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>

namespace dvrprof::detail {

/// An array that begins as zeros. Unlike a vector's, its pages cost nothing until they are written.
template <class T>
class ZeroedArray {
  static_assert(std::is_trivial_v<T>);

 public:
  ZeroedArray() = default;
  explicit ZeroedArray(std::size_t size)
      : elements_(static_cast<T*>(std::calloc(size, sizeof(T)))), size_(size) {
    if (size != 0 && !elements_) throw std::bad_alloc();
  }

  std::size_t size() const { return size_; }
  T* data() { return elements_.get(); }
  const T* data() const { return elements_.get(); }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  struct Free {
    void operator()(T* elements) const { std::free(elements); }
  };

  std::unique_ptr<T, Free> elements_;
  std::size_t size_ = 0;
};

}  // namespace dvrprof::detail
