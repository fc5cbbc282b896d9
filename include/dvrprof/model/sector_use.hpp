// How often each sector of each buffer was read and fetched in a frame.
//
// Which warp meets a miss depends on the order of the replay, which is only modelled. So the maps
// of traffic and time divide a sector's misses among all its reads in a *run*: consecutive launches
// of one pass. A miss never moves to another pass, since the order of passes is real.
#pragma once

#include <algorithm>
#include <vector>

#include "dvrprof/model/address_map.hpp"

namespace dvrprof::detail {

struct SectorUse {
  u64 reads, l1_misses, dram_sectors;

  DVRPROF_DETAIL_HD SectorUse& operator+=(const SectorUse& more) {
    reads += more.reads;
    l1_misses += more.l1_misses;
    dram_sectors += more.dram_sectors;
    return *this;
  }
};

/// The uses of one of the equal *bins* in which a report shows a buffer's addresses.
struct BinUse {
  static constexpr u32 max_bins = 128;  ///< For each allocation.

  SectorUse use;
  u64 read_bytes;  ///< An upper bound of the distinct bytes that were read.
};

/// Maps an address in one AddressRange to its cell in the table of SectorUse: see Cells.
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
  bool is_tagged;                  ///< If false, addresses wrap around, and so may share a cell.
  bool is_fetched;                 ///< The allocation is a texture.
  u32 bins = 0, cells_in_bin = 0;  ///< Both are 0 for an untagged allocation.

  DVRPROF_DETAIL_HD u64 cell_bytes() const { return u64{sector_bytes} << shift; }

  /// Adds a cell's use in the frame to one of the allocation's bins, with add(field, amount).
  DVRPROF_DETAIL_ANY_CALLEE
  template <class Add>
  DVRPROF_DETAIL_HOT void add_to_bin(u32 cell, const SectorUse& use, BinUse* own_bins,
                                     const Add& add) const {
    if (bins == 0 || use.reads == 0) return;
    const u32 index = (cell - first) / cells_in_bin;
    BinUse& bin = own_bins[index < bins ? index : bins - 1];
    add(bin.use.reads, use.reads);
    add(bin.use.l1_misses, use.l1_misses);
    add(bin.use.dram_sectors, use.dram_sectors);
    // Each read covers one sector, so a cell with few reads cannot have been read in full.
    add(bin.read_bytes, use.reads >> shift != 0 ? cell_bytes() : use.reads * sector_bytes);
  }

  DVRPROF_DETAIL_HOT CellFinder in(const AddressRange& range) const {
    if (!is_tagged) return {0, u64{count} * sector_bytes - 1, count - 1, first, sector_shift};
    return {range.origin(is_fetched) & ~u64{sector_bytes - 1}, ~0ULL, count - 1, first,
            shift + sector_shift};
  }
};

/// Gives each allocation its cells. The table grows with the frame's `bursts`, up to 48 MiB for the
/// tags. If that is too little, the largest allocations get more sectors in each cell.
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
      if (const u64 cells = divide_up(named.entries[i].bytes, all[i].cell_bytes())) {
        all[i].cells_in_bin = static_cast<u32>(divide_up(cells, BinUse::max_bins));
        all[i].bins = static_cast<u32>(divide_up(cells, all[i].cells_in_bin));
      }
      first += count;
      tagged += bytes != 0 ? count : 0;
    }
    if (tagged <= room) return all;
  }
}

/// The traffic that is charged to one read of a cell: the cell's bytes from L2 and from DRAM,
/// divided by its reads. Fixed point, in 256ths of a byte.
struct ReadTraffic {
  static constexpr u32 byte = 256;

  u16 l2, dram;

  DVRPROF_DETAIL_HD static ReadTraffic of(const SectorUse& use) {
    return {per_read(use.l1_misses, use.reads), per_read(use.dram_sectors, use.reads)};
  }

 private:
  /// The traffic of `sectors` divided by `reads`, rounded. It is 0 only if `sectors` is 0.
  DVRPROF_DETAIL_HD static u16 per_read(u64 sectors, u64 reads) {
    if (sectors == 0) return 0;
    const u64 traffic = (sectors * sector_bytes * byte + reads / 2) / reads;
    return static_cast<u16>(traffic != 0 ? traffic : 1);
  }
};

struct CellTraffic {
  u32 cell;
  ReadTraffic traffic;
};

/// `amount` / `parts`, rounded to the nearest, but at least 1 unless `amount` is 0. `parts` <= 32.
///
/// It uses floats because SIMD has no integer division. The result is exact for an `amount` up to
/// 2^17, even with fast math, since the added half keeps each quotient clear of whole numbers.
DVRPROF_DETAIL_HOT u32 equal_part(u32 amount, u32 parts) {
  const auto as_float = [](u32 value) { return static_cast<float>(static_cast<int>(value)); };
  const auto part = static_cast<int>((as_float(amount + parts / 2) + 0.5F) / as_float(parts));
  const int least = amount != 0 ? 1 : 0;
  return static_cast<u32>(part > least ? part : least);
}

}  // namespace dvrprof::detail
