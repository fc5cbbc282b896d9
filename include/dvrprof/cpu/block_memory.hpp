#pragma once

#include <sys/mman.h>

#include "dvrprof/cpu/constants.hpp"
#include "dvrprof/detail/error.hpp"

namespace dvrprof::detail {

/// What a GPU would keep in local, shared and constant memory, for the blocks of one host thread: a
/// stack for each of a block's threads, dynamic shared memory, and variables of those two kinds.
class BlockMemory {
 public:
  /// CUDA allows a thread 512 KiB of local memory. Pages cost nothing until they are touched.
  static constexpr std::size_t stack_bytes = std::size_t{640} << 10;

  /// `kernel` is the address of the kernel's code.
  BlockMemory(u32 threads, std::size_t shared_bytes, u64 kernel)
      : threads_(threads), bytes_(threads * stack_bytes + shared_bytes), kernel_(kernel) {
    base_ = static_cast<char*>(::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (base_ == MAP_FAILED) {
      throw Error("dvrprof: cannot reserve stacks for a block's threads; raise `ulimit -v`");
    }
  }
  BlockMemory(const BlockMemory&) = delete;
  BlockMemory& operator=(const BlockMemory&) = delete;
  ~BlockMemory() { ::munmap(base_, bytes_); }

  /// Call it once for each index.
  char* take_stack(u32 index) {
    // A guard splits the mapping, and a process may have only so many mappings. Most kernels use
    // one stack, and an overflow that threads have in common hits the first anyway.
    constexpr u32 guarded_stacks = 32;
    constexpr std::size_t guard_bytes = std::size_t{64} << 10;
    char* const stack = base_ + index * stack_bytes;
    if (index < guarded_stacks) ::mprotect(stack, guard_bytes, PROT_NONE);
    return stack;
  }

  void* dynamic_shared() const { return base_ + threads_ * stack_bytes; }

  /// Finds this host thread's __shared__ variables. A shared library's exist only once they have
  /// been used, so call it after running kernel code.
  void locate_shared_variables() {
    if (statics_bytes_ != 0) return;
    const dl_phdr_info module = module_with(kernel_);
    for (u32 i = 0; module.dlpi_tls_data != nullptr && i < module.dlpi_phnum; ++i) {
      if (module.dlpi_phdr[i].p_type != PT_TLS) continue;
      statics_ = reinterpret_cast<u64>(module.dlpi_tls_data);
      statics_bytes_ = module.dlpi_phdr[i].p_memsz;
    }
  }

  void locate_constants() { constants_ = &ConstantVariables::of_module_with(kernel_); }

  /// Whether it may hold any address from `first` to `last`.
  bool overlaps(u64 first, u64 last) const {
    const auto base = reinterpret_cast<u64>(base_);
    return (first < base + bytes_ && base <= last) ||
           (first < statics_ + statics_bytes_ && statics_ <= last) || constants_->span(first, last);
  }

  bool holds(u64 address) const {
    return address - reinterpret_cast<u64>(base_) < bytes_ || address - statics_ < statics_bytes_ ||
           constants_->hold(address);
  }

 private:
  u32 threads_;
  std::size_t bytes_;
  u64 kernel_;
  char* base_ = nullptr;
  const ConstantVariables* constants_ = nullptr;
  u64 statics_ = 0, statics_bytes_ = 0;
};

}  // namespace dvrprof::detail
