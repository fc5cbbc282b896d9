// A stack on which code can pause, and the switch from one to another.
#pragma once

#include <ucontext.h>

#include "dvrprof/detail/config.hpp"

// AddressSanitizer must be told of each switch. Without it these are null.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
__attribute__((weak)) DVRPROF_DETAIL_SHARED void __sanitizer_start_switch_fiber(void**, const void*,
                                                                                std::size_t);
__attribute__((weak)) DVRPROF_DETAIL_SHARED void __sanitizer_finish_switch_fiber(void*,
                                                                                 const void**,
                                                                                 std::size_t*);
__attribute__((weak)) DVRPROF_DETAIL_SHARED void __asan_unpoison_memory_region(const volatile void*,
                                                                               std::size_t);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace dvrprof::detail {

#if defined(__x86_64__) && defined(__LP64__)

/// Saves the caller's stack pointer in *from, and goes on with the stack at `to`.
inline void swap_stacks(void** from, void* to) {
  __asm__ volatile(
      "leaq -128(%%rsp), %%rsp\n"  // past the red zone
      "pushq %%rbp\n"
      "leaq 1f(%%rip), %%rax\n"
      "pushq %%rax\n"
      "movq %%rsp, (%0)\n"
      "movq %1, %%rsp\n"
      "popq %%rax\n"
      "jmpq *%%rax\n"
      "1: popq %%rbp\n"
      "leaq 128(%%rsp), %%rsp\n"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc",
        "memory");
}

/// Not if the processor keeps a shadow stack, which only the C library can switch.
inline bool can_swap_stacks() {
  u64 shadow_stack = 0;
  __asm__ volatile("rdsspq %0" : "+r"(shadow_stack));
  return shadow_stack == 0;
}

#else

inline void swap_stacks(void** /*from*/, void* /*to*/) {}
inline bool can_swap_stacks() { return false; }

#endif

class DVRPROF_DETAIL_SHARED Fiber {
 public:
  /// swapcontext works everywhere, but makes a system call: too slow for a barrier in each
  /// iteration. Tests may clear this while no kernel runs.
  static inline bool swaps_stacks = can_swap_stacks();

  /// Stands for the host thread's own stack.
  Fiber() = default;

  /// `main` must begin with entered_from(), and never return. The stack ends on 16 bytes.
  Fiber(char* stack, std::size_t bytes, void (*main)()) : stack_(stack), bytes_(bytes) {
    auto* const top = reinterpret_cast<void (**)()>(stack + bytes);
    top[-1] = nullptr;  // the return address
    top[-2] = main;
    stack_pointer_ = static_cast<void*>(top - 2);
    if (swaps_stacks) return;
    ::getcontext(&context_);
    context_.uc_stack.ss_sp = const_cast<void*>(stack_);
    context_.uc_stack.ss_size = bytes_;
    ::makecontext(&context_, main, 0);
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// The frames that are left on the stack must not haunt the next user of its memory.
  ~Fiber() {
    const auto* const stack_pointer = static_cast<const char*>(stack_pointer_);
    if (__asan_unpoison_memory_region != nullptr && !is_host_)
      __asan_unpoison_memory_region(stack_pointer,
                                    static_cast<const char*>(stack_) + bytes_ - stack_pointer);
  }

  static void entered_from(Fiber& host) {
    if (__sanitizer_finish_switch_fiber != nullptr)
      __sanitizer_finish_switch_fiber(nullptr, &host.stack_, &host.bytes_);
  }

  /// Pauses this fiber, which is the running one, until another switches back.
  void switch_to(Fiber& other) {
    void* frames = nullptr;
    if (__sanitizer_start_switch_fiber != nullptr)
      __sanitizer_start_switch_fiber(&frames, other.stack_, other.bytes_);
    if (swaps_stacks) {
      // Through a pointer, so that the compiler counts on no vector register to survive.
      static void (*const volatile swap)(void**, void*) = swap_stacks;
      swap(&stack_pointer_, other.stack_pointer_);
    } else {
      stack_pointer_ = __builtin_frame_address(0);
      ::swapcontext(&context_, &other.context_);
    }
    if (__sanitizer_finish_switch_fiber != nullptr)
      __sanitizer_finish_switch_fiber(frames, nullptr, nullptr);
  }

 private:
  const void* stack_ = nullptr;
  std::size_t bytes_ = 0;
  bool is_host_ = stack_ == nullptr;
  void* stack_pointer_ = nullptr;  ///< The stack pointer while it is paused.
  ucontext_t context_{};
};

}  // namespace dvrprof::detail
