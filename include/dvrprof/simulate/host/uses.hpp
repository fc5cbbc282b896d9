// Adds to the frame's table of SectorUse, which threads share. Each thread has small counts of its
// own, which fit the processor's cache far better, and passes on only what overflows them.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dvrprof/detail/zeroed.hpp"
#include "dvrprof/model/sector_use.hpp"

namespace dvrprof::detail {

/// The uses of all cells: in the run that is being replayed, and in the runs before it. Ending a
/// run takes time only for the pages that it has touched.
class UseTable {
 public:
  static constexpr u32 page_cells = 64;

  UseTable() = default;
  explicit UseTable(std::size_t cells)
      : in_run_(cells), in_frame_(cells), is_touched_(divide_up(cells, page_cells)) {}

  std::size_t size() const { return in_run_.size(); }

  /// The cell's use in this run, for atomic additions. Call add() for the cell before the run ends,
  /// or end_run() may skip its page.
  SectorUse& in_run(u32 cell) { return in_run_[cell]; }

  void add(u32 cell, const SectorUse& use) {
    in_run_[cell] += use;
    is_touched_[cell / page_cells] = 1;
  }

  void end_run() {
    std::vector<CellTraffic>& traffic = runs_.emplace_back();
    take_marked_cells(is_touched_, size(), [&](u32 cell) {
      if (in_run_[cell].reads == 0) return;
      traffic.push_back({cell, ReadTraffic::of(in_run_[cell])});
      in_frame_[cell] += std::exchange(in_run_[cell], {});
    });
  }

  /// The sum of the runs that have ended.
  const SectorUse& in_frame(u32 cell) const { return in_frame_[cell]; }
  /// Lists every cell that the run has read. Runs are numbered in the order in which they ended.
  const std::vector<CellTraffic>& traffic_of(std::size_t run) const { return runs_[run]; }

  /// Calls visit(cell) for each cell of the pages that have a mark, and clears the marks.
  template <class Visit>
  static void take_marked_cells(std::vector<u8>& marks, std::size_t cells, const Visit& visit) {
    for (std::size_t page = 0; page < marks.size(); ++page) {
      if (std::exchange(marks[page], 0) == 0) continue;
      const std::size_t end = std::min(cells, (page + 1) * page_cells);
      for (std::size_t cell = page * page_cells; cell != end; ++cell) visit(static_cast<u32>(cell));
    }
  }

 private:
  ZeroedArray<SectorUse> in_run_, in_frame_;
  std::vector<u8> is_touched_;  ///< By page.
  std::vector<std::vector<CellTraffic>> runs_;
};

/// One thread's 8-bit and 16-bit counts for each cell. Their overflows go to the UseTable.
class UseCounter {
 public:
  explicit UseCounter(UseTable& uses)
      : uses_(uses),
        reads_(uses.size()),
        misses_(uses.size()),
        is_touched_(divide_up(uses.size(), UseTable::page_cells)) {}

  /// `reads` must be at most 255.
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

  /// Moves the counts to the table. Call it before UseTable::end_run(), once no thread is adding.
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
