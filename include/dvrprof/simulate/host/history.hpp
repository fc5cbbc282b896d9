#pragma once

#include <atomic>
#include <vector>

#include "dvrprof/model/history.hpp"

namespace dvrprof::detail {

/// The entries of all SMs' histories in the current launch.
struct HistorySize {
  u64 limit;
  std::atomic<u64> entries{0};

  bool is_exceeded() const { return entries.load(std::memory_order_relaxed) > limit; }
};

/// The history of evictions of one SM: a hash table with linear probing.
class EvictionHistory {
 public:
  std::size_t entries() const { return entries_; }

  void prefetch(u64 sector) const {
    if (slots_.empty()) return;
    const HistorySlot* const slot = &slots_[first_index(key_of(sector))];
    __builtin_prefetch(slot);
    __builtin_prefetch(reinterpret_cast<const char*>(slot) + 64);
  }

  Evictor evictor(u64 sector) {
    return slots_.empty() ? Evictor{}
                          : find(key_of(sector)).evictors[HistorySlot::index_of(sector)];
  }

  void note(LineSectors victim, Evictor evictor) {
    if (3 * entries_ >= 2 * slots_.size()) grow();
    const u64 key = key_of(victim.first_sector());
    HistorySlot& slot = find(key);
    entries_ += slot.key == 0 ? 1 : 0;
    slot.key = key;
    Evictor* const of_line = slot.evictors + HistorySlot::index_of(victim.first_sector());
    for (u32 i = 0; i < sectors_per_line; ++i)
      of_line[i].code = victim.has(i) ? evictor.code : of_line[i].code;
  }

 private:
  static u64 key_of(u64 sector) { return HistorySlot::key_of(0, sector); }

  /// Fibonacci hashing, which spreads the neighbouring keys of a buffer evenly.
  std::size_t first_index(u64 key) const {
    return static_cast<std::size_t>(
        static_cast<__uint128_t>(key * 0x9e3779b97f4a7c15ULL) * slots_.size() >> 64);
  }

  /// The key's slot, or the free one that it would get.
  HistorySlot& find(u64 key) {
    std::size_t index = first_index(key);
    while (slots_[index].key != key && slots_[index].key != 0)
      index = index + 1 == slots_.size() ? 0 : index + 1;
    return slots_[index];
  }

  __attribute__((noinline)) void grow() {
    std::vector<HistorySlot> old(slots_.size() * 3 / 2 + 64);
    old.swap(slots_);
    for (const HistorySlot& slot : old) {
      if (slot.key != 0) find(slot.key) = slot;
    }
  }

  std::vector<HistorySlot> slots_;
  std::size_t entries_ = 0;
};

}  // namespace dvrprof::detail
