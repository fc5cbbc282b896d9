// Adds to the frame's table of SectorUse, which threads share. Each thread has small counts of its
// own, which fit the processor's cache far better, and passes on only what overflows them.
#pragma once

#include "dvrprof/detail/zeroed.hpp"
#include "dvrprof/model/sector_use.hpp"

namespace dvrprof::detail {

/// One for each thread.
class UseCounter {
 public:
  explicit UseCounter(ZeroedArray<SectorUse>& uses)
      : uses_(uses), reads_(uses.size()), misses_(uses.size()) {}

  /// An amount is at most 255.
  void add_reads(u32 cell, u32 reads) { add(reads_[cell], reads, cell, &SectorUse::reads); }

  void add_miss(u32 cell, u32 dram_sectors) {
    Misses& own = misses_[cell];
    add(own.l1, 1, cell, &SectorUse::l1_misses);
    add(own.dram, dram_sectors, cell, &SectorUse::dram_sectors);
  }

  /// Call it once, when no thread adds any more.
  void add_the_rest() {
    for (std::size_t cell = 0; cell < uses_.size(); ++cell) {
      const Misses misses = misses_[cell];
      if ((reads_[cell] | misses.l1 | misses.dram) == 0) continue;
      uses_[cell].reads += reads_[cell];
      uses_[cell].l1_misses += misses.l1;
      uses_[cell].dram_sectors += misses.dram;
    }
  }

 private:
  struct Misses {
    u8 l1, dram;
  };

  template <class Small>
  void add(Small& count, u32 amount, u32 cell, u64 SectorUse::* field) {
    if (__builtin_expect(__builtin_add_overflow(count, static_cast<Small>(amount), &count), 0))
      __atomic_fetch_add(&(uses_[cell].*field), u64{1} << 8 * sizeof(Small), __ATOMIC_RELAXED);
  }

  ZeroedArray<SectorUse>& uses_;
  ZeroedArray<u16> reads_;
  ZeroedArray<Misses> misses_;
};

}  // namespace dvrprof::detail
