#pragma once

#include <atomic>
#include <vector>

#include "dvrprof/model/cache.hpp"

namespace dvrprof::detail {

/// What all SMs' histories may take together.
struct HistoryBudget {
  u64 bytes;
  std::atomic<u64> taken{0};

  bool is_spent() const { return taken.load(std::memory_order_relaxed) > bytes; }
};

/// Remembers what last evicted each sector from one L1.
class EvictionHistory {
 public:
  void prefetch(u64 sector) const {
    if (slots_.empty()) return;
    const HistorySlot* const slot = &slots_[first_index(HistorySlot::key_of(0, sector))];
    __builtin_prefetch(slot);
    __builtin_prefetch(reinterpret_cast<const char*>(slot) + 64);
  }

  /// An allocation plus 1, or 0 if the sector was never evicted.
  u32 evictor(u64 sector) {
    return slots_.empty()
               ? 0
               : find(HistorySlot::key_of(0, sector)).evictors[sector % HistorySlot::sectors];
  }

  /// `victim` is from an L1Lookup. Does nothing once the budget is spent.
  void note(u64 victim, u32 allocation, HistoryBudget& budget) {
    if (3 * used_ >= 2 * slots_.size() && !grow(budget)) return;
    const u64 first = victim >> 4 << 2;
    const u64 key = HistorySlot::key_of(0, first);
    HistorySlot& slot = find(key);
    used_ += slot.key == 0 ? 1 : 0;
    slot.key = key;
    for (u32 i = 0; i < 4; ++i) {
      u16& evictor = slot.evictors[first % HistorySlot::sectors + i];
      evictor = (victim >> i & 1) != 0 ? static_cast<u16>(allocation + 1) : evictor;
    }
  }

 private:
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

  __attribute__((noinline)) bool grow(HistoryBudget& budget) {
    const std::size_t more = slots_.size() / 2 + 64;
    if (budget.is_spent()) return false;
    const u64 taken = budget.taken += more * sizeof(HistorySlot);
    if (taken > budget.bytes) return false;
    std::vector<HistorySlot> old(slots_.size() + more);
    old.swap(slots_);
    for (const HistorySlot& slot : old) {
      if (slot.key != 0) find(slot.key) = slot;
    }
    return true;
  }

  std::vector<HistorySlot> slots_;
  std::size_t used_ = 0;
};

}  // namespace dvrprof::detail
