// Tracks every allocation that a kernel may access, so that each access can be checked.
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
  u64 shift;  // added to a device address, gives the host address of its bytes
  u32 id;
  std::string name;
  u32 flags = 0;  // as passed to cudaHostAlloc or cudaHostRegister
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

// Device addresses lie in an inaccessible address range (an arena), so a host access to one
// crashes. Their bytes live in a second arena. To catch overruns and use after free, allocations
// have gaps between them, and an address is reused only after the arena wraps around.
class Memory {
 public:
  Memory();
  // Returns null if out of memory.
  Allocation* allocate(Allocation::Kind kind, u64 size, std::string name = {}, u64 align = 0);
  // Returns null if the range overlaps an allocation.
  Allocation* register_host(u64 begin, u64 size);
  // Counts the bytes as free at once, for cudaFreeAsync. release() must follow.
  void mark_freeing(Allocation& allocation);
  void release(Allocation& allocation);

  Allocation* find(u64 address);            // the allocation that holds this byte, or null
  bool in_arena(u64 address) const;         // also true for unallocated device addresses
  std::string describe(u64 address) const;  // says where a bad address lies, for messages
  u64 used() const { return used_; }
  const std::map<u64, Allocation>& all() const { return live_; }

  // The heap that a kernel's malloc and new allocate from. Sizes are in bytes.
  struct Heap {
    u64 size = default_heap_bytes, taken = 0;
    bool was_used = false;  // once true, cudaLimitMallocHeapSize can no longer change
  } heap;

  static inline std::atomic<u32> epoch = 1;  // bumped on each free, to invalidate cached ranges

 private:
  Allocation* insert(Allocation allocation);
  u64 find_gap(u64& cursor, u64 base, u64 size, u64 align) const;

  u64 arena_size_;  // bytes in each arena: device addresses, their contents, host-visible memory
  u64 device_base_, host_base_, backing_;
  u64 device_cursor_, host_cursor_;
  u64 constant_backing_, constant_cursor_ = constant_window;
  std::shared_mutex live_mutex_;  // guards live_, which warps on other host threads search
  u64 used_ = 0;
  u32 next_id_ = 0;
  std::map<u64, Allocation> live_;
  std::deque<Allocation> freed_;
};

Memory& memory();

}  // namespace emulator
