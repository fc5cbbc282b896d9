#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// Memory that is all freed at once. Its large blocks ask for huge pages, which are several times
/// cheaper to touch for the first time. Safe to use from several threads.
class Arena {
 public:
  /// Throws std::bad_alloc.
  u8* take(std::size_t bytes) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (bytes > left_) add_block(bytes);
    left_ -= bytes;
    return blocks_.back().get() + (blocks_.back().get_deleter().bytes - left_ - bytes);
  }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(u8* block) const { ::munmap(block, bytes); }
  };

  void add_block(std::size_t least) {
    const std::size_t bytes =
        std::max(least, std::size_t{1} << std::min<std::size_t>(20 + blocks_.size(), 25));
    blocks_.reserve(blocks_.size() + 1);
    void* const block =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    ::madvise(block, bytes, MADV_HUGEPAGE);
    blocks_.emplace_back(static_cast<u8*>(block), Unmap{bytes});
    left_ = bytes;
  }

  std::vector<std::unique_ptr<u8, Unmap>> blocks_;
  std::size_t left_ = 0;
  std::mutex mutex_;
};

}  // namespace dvrprof::detail
