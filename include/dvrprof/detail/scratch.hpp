#pragma once

#include <algorithm>
#include <memory>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// A vector for inner loops: it is filled through a pointer, and new elements are not initialised.
template <class T>
class Scratch {
 public:
  /// Makes room for `count` more elements and returns end(). Write them, and then call end_at().
  T* room_for(std::size_t count) {
    const auto bytes =
        reinterpret_cast<std::uintptr_t>(limit_) - reinterpret_cast<std::uintptr_t>(end_);
    if (__builtin_expect(bytes < count * sizeof(T), 0)) grow(count);
    return end_;
  }
  void end_at(T* end) { end_ = end; }
  /// Appends `count` uninitialised elements, and returns the first.
  T* add(std::size_t count) {
    T* const first = room_for(count);
    end_ = first + count;
    return first;
  }
  T& add() { return *add(1); }
  void clear() { end_ = begin(); }

  T& operator[](std::size_t index) const { return elements_[index]; }
  T* begin() const { return elements_.get(); }
  T* end() const { return end_; }
  u32 size() const { return static_cast<u32>(end_ - begin()); }

 private:
  __attribute__((noinline)) void grow(std::size_t count) {
    const std::size_t used = size(), capacity = used * 3 / 2 + count + 16;
    std::unique_ptr<T[]> larger(new T[capacity]);
    std::copy_n(begin(), used, larger.get());
    elements_ = std::move(larger);
    end_ = begin() + used;
    limit_ = begin() + capacity;
  }

  std::unique_ptr<T[]> elements_;
  T *end_ = nullptr, *limit_ = nullptr;
};

}  // namespace dvrprof::detail
