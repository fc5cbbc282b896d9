// Every piece of memory the device may touch.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <shared_mutex>

#include "emulator/common.hpp"
#include "emulator/observer.hpp"

namespace emulator {

struct Allocation {
  enum Kind : u8 { device, variable, constant, heap, managed, pinned, registered };
  Kind kind;
  u64 begin, size;
  u64 shift;  // from an address to the host memory behind it
  u32 id;
  std::string name;
  u32 flags = 0;  // as given to cudaHostAlloc
  bool freeing = false;

  bool host_visible() const { return kind >= managed; }
  bool on_host() const { return kind >= pinned; }
  bool holds(u64 address, u64 bytes) const {
    return address - begin <= size && bytes <= size - (address - begin);
  }
  u8* host(u64 address) const { return to_pointer(address + shift); }
  const char* kind_name() const;
};

constexpr u64 default_heap_bytes = 8 << 20;

// Device addresses lie in a range the host cannot touch; their contents live in a second range.
// Allocations have gaps between them, and addresses are not reused until the whole range has been
// gone through.
class Memory {
 public:
  Memory();
  Allocation* allocate(Allocation::Kind kind, u64 size, std::string name = {},
                       u64 align = 0);             // null: out of memory
  Allocation* register_host(u64 begin, u64 size);  // null: overlaps another allocation
  void promise_release(Allocation& allocation);    // it no longer counts as used; release() follows
  void release(Allocation& allocation);

  Allocation* find(u64 address);            // the allocation that holds this byte, or null
  bool in_arena(u64 address) const;         // true also between allocations
  std::string describe(u64 address) const;  // for fault messages
  u64 used() const { return used_; }
  const std::map<u64, Allocation>& all() const { return live_; }

  // What a kernel's malloc and new take from.
  struct Heap {
    u64 size = default_heap_bytes, taken = 0;
    bool was_used = false;  // then its size can no longer change
  } heap;

  static inline std::atomic<u32> epoch = 1;  // changes whenever an allocation goes away

 private:
  Allocation* insert(Allocation allocation);
  u64 find_gap(u64& cursor, u64 base, u64 size, u64 align) const;

  u64 arena_size_;  // of each of the three ranges: device addresses, their contents, and host
                    // memory
  u64 device_base_, host_base_, backing_;
  u64 device_cursor_, host_cursor_;
  u64 constant_backing_, constant_cursor_ = constant_window;
  std::shared_mutex live_mutex_;  // warps on other threads may call find() during a change
  u64 used_ = 0;
  u32 next_id_ = 0;
  std::map<u64, Allocation> live_;
  std::deque<Allocation> freed_;
};

Memory& memory();

}  // namespace emulator
