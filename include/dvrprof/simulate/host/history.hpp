// The host simulator's history of evictions: see model/history.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "dvrprof/model/history.hpp"
#include "dvrprof/simulate/host/warm_up.hpp"

namespace dvrprof::detail {

/// The number of entries in all SMs' histories in the current launch.
struct HistorySize {
  u64 limit;
  std::atomic<u64> entries{0};

  bool is_exceeded() const { return entries.load(std::memory_order_relaxed) > limit; }
};

/// How the host packs a HistorySlot into 64-bit words: its key, and then its evictors in as few
/// bits as the frame's allocations need. With under 16 allocations a slot takes 16 bytes, and one
/// read from memory.
struct SlotLayout {
  explicit SlotLayout(u32 allocations)
      : code_bits(allocations < 16    ? 4
                  : allocations < 256 ? 8
                                      : 16),
        words(1 + code_bits * HistorySlot::sectors / 64) {
    for (u32 sectors = 0; sectors <= all_sectors; ++sectors) {
      for_each_lane(sectors, [&](u32 i) { ones[sectors] |= u64{1} << i * code_bits; });
    }
  }

  u32 code_bits, words;
  u64 code_mask = (u64{1} << code_bits) - 1;
  /// By mask of a line's sectors: a word with the code 1 in the field of each of those sectors.
  std::array<u64, all_sectors + 1> ones{};
};

/// The history of evictions of one SM: a hash table with linear probing.
class EvictionHistory {
 public:
  explicit EvictionHistory(const SlotLayout& layout) : layout_(&layout) {}

  std::size_t entries() const { return entries_; }

  /// Brings the table into the processor's cache, if about `misses` L1 misses make that worthwhile.
  void prepare(u64 misses) const { warm_up_for(words_, 2 * misses); }

  void prefetch(u64 sector) const {
    __builtin_prefetch(words_.data() + first_index(key_of(sector)) * layout_->words);
  }

  /// The Evictor of each sector of one line, packed as SlotLayout says.
  struct LineEvictors {
    u64 codes;

    Evictor of(u64 sector, const SlotLayout& layout) const {
      return {static_cast<u16>(codes >> sector % sectors_per_line * layout.code_bits &
                               layout.code_mask)};
    }
  };

  LineEvictors evictors(u64 line) {
    if (slots_ == 0) return {};
    const u32 bit = HistorySlot::index_of(line * sectors_per_line) * layout_->code_bits;
    return {find(key_of(line * sectors_per_line))[1 + bit / 64] >> bit % 64};
  }

  void note(LineSectors victim, Evictor evictor) {
    if (entries_ == most_entries_) grow();
    const u64 key = key_of(victim.first_sector());
    u64* const slot = find(key);
    entries_ += slot[0] == 0 ? 1 : 0;
    slot[0] = key;
    const u32 bit = HistorySlot::index_of(victim.first_sector()) * layout_->code_bits;
    const u64 ones = layout_->ones[victim.sectors()] << bit % 64;
    u64& word = slot[1 + bit / 64];
    word = (word & ~(ones * layout_->code_mask)) | ones * evictor.code;
  }

 private:
  static u64 key_of(u64 sector) { return HistorySlot::key_of(0, sector); }

  std::size_t first_index(u64 key) const {
    return static_cast<std::size_t>(static_cast<__uint128_t>(fibonacci_hash(key)) * slots_ >> 64);
  }

  /// The key's slot, or the free one that it would get.
  u64* find(u64 key) {
    const u32 words = layout_->words;
    u64* slot = words_.data() + first_index(key) * words;
    while (std::min(*slot ^ key, *slot) != 0) {
      slot += words;
      if (slot == words_.data() + words_.size()) slot = words_.data();
    }
    return slot;
  }

  /// Rehashes into a larger table. It is kept sparse for quick searches, and so may take up to one
  /// and a half times the bytes that Options::history_bytes allows for its entries.
  __attribute__((noinline)) void grow() {
    const u32 words = layout_->words;
    const std::size_t slots = slots_ + (words == 2 ? slots_ : slots_ / 2) + 64;
    most_entries_ = words <= 3 ? slots / 2 : slots * 2 / 3;
    std::vector<u64> old(slots * words);
    old.swap(words_);
    slots_ = slots;
    for (const u64* slot = old.data(); slot != old.data() + old.size(); slot += words) {
      if (*slot == 0) continue;
      u64* const moved = find(*slot);
      for (u32 i = 0; i < words; ++i) moved[i] = slot[i];
    }
  }

  const SlotLayout* layout_;
  std::vector<u64> words_;
  std::size_t slots_ = 0, entries_ = 0, most_entries_ = 0;
};

}  // namespace dvrprof::detail
