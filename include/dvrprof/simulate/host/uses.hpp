// Adds to the frame's table of SectorUse, which threads share. Each thread has small counts of its
// own, which fit the processor's cache far better, and passes on only what overflows them.
#pragma once

#include <utility>
#include <vector>

#include "dvrprof/detail/zeroed.hpp"
#include "dvrprof/model/sector_use.hpp"

namespace dvrprof::detail {

/// One for each thread.
class UseCounter {
 public:
  explicit UseCounter(UseTable& uses)
      : uses_(uses),
        reads_(uses.size()),
        misses_(uses.size()),
        is_touched_(divide_up(uses.size(), UseTable::page_cells)) {}

  /// An amount is at most 255.
  void add_reads(u32 cell, u32 reads) {
    is_touched_[cell / UseTable::page_cells] = 1;
    add(reads_[cell], reads, cell, &SectorUse::reads);
  }

  void add_miss(u32 cell, u32 dram_sectors) {
    is_touched_[cell / UseTable::page_cells] = 1;
    Misses& own = misses_[cell];
    add(own.l1, 1, cell, &SectorUse::l1_misses);
    add(own.dram, dram_sectors, cell, &SectorUse::dram_sectors);
  }

  /// Call it before each UseTable::end_run(), when no thread adds any more.
  void add_the_rest() {
    UseTable::take_marked_cells(is_touched_, uses_.size(), [&](u32 cell) {
      const Misses misses = std::exchange(misses_[cell], {});
      uses_.add(cell, {std::exchange(reads_[cell], 0), misses.l1, misses.dram});
    });
  }

 private:
  struct Misses {
    u8 l1, dram;
  };

  template <class Small>
  void add(Small& count, u32 amount, u32 cell, u64 SectorUse::* field) {
    if (__builtin_expect(__builtin_add_overflow(count, static_cast<Small>(amount), &count), 0))
      __atomic_fetch_add(&(uses_.in_run(cell).*field), u64{1} << 8 * sizeof(Small),
                         __ATOMIC_RELAXED);
  }

  UseTable& uses_;
  ZeroedArray<u16> reads_;
  ZeroedArray<Misses> misses_;
  std::vector<u8> is_touched_;  ///< By page of the table.
};

}  // namespace dvrprof::detail
