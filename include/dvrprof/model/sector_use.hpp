// How often each sector of each buffer was read and fetched in a frame.
//
// Which warp meets a miss depends on the order of the replay, which is only modelled. So the maps
// of traffic and time divide a sector's misses among all its reads in a *run*: consecutive launches
// of one pass. A miss never moves to another pass, since the order of passes is real.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dvrprof/detail/zeroed.hpp"
#include "dvrprof/model/address_map.hpp"

namespace dvrprof::detail {

struct SectorUse {
  u64 reads, l1_misses, dram_sectors;

  SectorUse& operator+=(const SectorUse& more) {
    reads += more.reads;
    l1_misses += more.l1_misses;
    dram_sectors += more.dram_sectors;
    return *this;
  }
};

/// Finds the cells of the addresses in one range.
struct CellFinder {
  u64 origin, mask, last;
  u32 first, shift;

  DVRPROF_DETAIL_HOT u32 of(const Record& access) const {
    const u64 cell = ((access.payload - origin) & mask) >> shift;
    return first + static_cast<u32>(cell < last ? cell : last);
  }
};

/// An allocation's part of the frame's table of SectorUse. Each *cell* of it has 2^shift sectors.
struct Cells {
  u32 first, count, shift;
  bool is_tagged;   ///< If not, addresses wrap around, and so may share a cell.
  bool is_fetched;  ///< The allocation is a texture.

  DVRPROF_DETAIL_HOT CellFinder in(const AddressRange& range) const {
    if (!is_tagged) return {0, u64{count} * sector_bytes - 1, count - 1, first, sector_shift};
    return {range.origin(is_fetched) & ~u64{sector_bytes - 1}, ~0ULL, count - 1, first,
            shift + sector_shift};
  }
};

/// By allocation. The table grows with the frame's `bursts`, up to 48 MiB for the tags. The largest
/// of those get coarser cells if need be.
inline std::vector<Cells> lay_out_cells(const Allocations& named, u64 bursts) {
  const u64 room = u64{1} << std::clamp(bit_width(64 * bursts), 16U, 21U);
  std::vector<Cells> all(named.size());
  for (u64 most = room;; most /= 2) {
    u64 tagged = 0;
    u32 first = 0;
    for (u32 i = 0; i < named.size(); ++i) {
      const u64 bytes = named.entries[i].span, last = divide_up(bytes, sector_bytes);
      const u32 shift = bit_width(last / most);
      const auto count = static_cast<u32>(bytes != 0            ? (last >> shift) + 1
                                          : i == named.untagged ? room / 2
                                                                : room / 64);
      all[i] = {first, count, shift, bytes != 0, named.side(i) == texture_side};
      first += count;
      tagged += bytes != 0 ? count : 0;
    }
    if (tagged <= room) return all;
  }
}

/// The traffic that is charged to one read of a cell: the cell's bytes from L2 and from DRAM,
/// divided by its reads. Fixed point, in 256ths of a byte.
struct ReadShare {
  static constexpr u32 byte = 256;

  u16 l2, dram;

  static ReadShare of(const SectorUse& use) {
    const auto share = [&](u64 sectors) {
      if (sectors == 0) return u16{0};
      const u64 parts = (sectors * sector_bytes * byte + use.reads / 2) / use.reads;
      return static_cast<u16>(std::max<u64>(parts, 1));
    };
    return {share(use.l1_misses), share(use.dram_sectors)};
  }
};

struct CellShare {
  u32 cell;
  ReadShare share;
};

/// The uses of all cells: in the run that is being replayed, and in the runs before it. Ending a
/// run takes time only for the pages that it has touched.
class UseTable {
 public:
  static constexpr u32 page_cells = 64;

  UseTable() = default;
  explicit UseTable(std::size_t cells)
      : in_run_(cells), in_frame_(cells), is_touched_(divide_up(cells, page_cells)) {}

  std::size_t size() const { return in_run_.size(); }

  /// Threads may add to it with atomics. add() must follow for that cell before the run ends.
  SectorUse& in_run(u32 cell) { return in_run_[cell]; }

  void add(u32 cell, const SectorUse& use) {
    in_run_[cell] += use;
    is_touched_[cell / page_cells] = 1;
  }

  void end_run() {
    std::vector<CellShare>& shares = runs_.emplace_back();
    take_marked_cells(is_touched_, size(), [&](u32 cell) {
      if (in_run_[cell].reads == 0) return;
      shares.push_back({cell, ReadShare::of(in_run_[cell])});
      in_frame_[cell] += std::exchange(in_run_[cell], {});
    });
  }

  /// The sum of the runs that have ended.
  const SectorUse& in_frame(u32 cell) const { return in_frame_[cell]; }
  /// Every cell that the run has read. Runs are numbered in the order in which they ended.
  const std::vector<CellShare>& shares_of(std::size_t run) const { return runs_[run]; }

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
  std::vector<std::vector<CellShare>> runs_;
};

/// One of up to 32 equal shares, rounded to the nearest. Something never becomes nothing.
///
/// Vectors can divide only floats. That is exact for an `amount` up to 2^17, even with fast math,
/// since the added half keeps each quotient clear of whole numbers.
DVRPROF_DETAIL_HOT u32 share_of(u32 amount, u32 sharers) {
  const auto as_float = [](u32 value) { return static_cast<float>(static_cast<int>(value)); };
  const auto share = static_cast<int>((as_float(amount + sharers / 2) + 0.5F) / as_float(sharers));
  const int least = amount != 0 ? 1 : 0;
  return static_cast<u32>(share > least ? share : least);
}

}  // namespace dvrprof::detail
