// The maps that add up: traffic and time. The simulators give them in units of their own, with one
// more element for what has no pixel.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/data.hpp"
#include "dvrprof/report/tiles.hpp"

namespace dvrprof::detail {

inline u64 sum_of(const PixelMap& map) {
  u64 sum = 0;
  MapPages::for_each_nonzero(map, [&](u64 /*pixel*/, u64 count) { sum += count; });
  return sum;
}

/// A map of the frame in which `whole` of the shares have become `total`. Fractions go to the next
/// pixel, so the sum is exact.
inline PixelMap scale_shares(const Replay& replay, const PixelMap& shares, double total,
                             u64 whole) {
  PixelMap map(replay.map_size());
  u64 taken = 0, given = 0;
  MapPages::for_each_nonzero(shares, [&](u64 pixel, u64 share) {
    if (pixel == map.size()) return;
    taken += share;
    const auto due = static_cast<u64>(
        std::llround(total * (static_cast<double>(taken) / static_cast<double>(whole))));
    map.set(pixel, due - std::exchange(given, due));
  });
  spread_tiles(replay, map, true);
  return map;
}

/// The same, for shares that make up the total.
inline PixelMap take_shares(const Replay& replay, Counters& counters, u32 index, double total) {
  const PixelMap shares = std::move(counters.shares.maps[index]);
  return scale_shares(replay, shares, total, sum_of(shares));
}

/// Empty unless the allocation has a tag.
inline AddressReport describe_addresses(const Counters& counters, u32 allocation, u64 bytes) {
  constexpr u64 most_bins = 128;
  const Cells cells = counters.cells[allocation];
  AddressReport out;
  if (!cells.is_tagged) return out;
  const u64 cell_bytes = u64{sector_bytes} << cells.shift;
  const u64 cells_in_bin = divide_up(divide_up(bytes, cell_bytes), most_bins);
  out.bin_bytes = cells_in_bin * cell_bytes;
  const u64 bins = divide_up(bytes, out.bin_bytes);
  for (auto* const counts : {&out.sectors, &out.l1_misses, &out.dram_sectors, &out.read_bytes})
    counts->resize(bins);
  for (u64 i = 0; i < cells.count; ++i) {
    const SectorUse& use = counters.uses[cells.first + i];
    const u64 bin = std::min(i / cells_in_bin, bins - 1);
    out.sectors[bin] += use.reads;
    out.l1_misses[bin] += use.l1_misses;
    out.dram_sectors[bin] += use.dram_sectors;
    // No more sectors were read than there were reads.
    out.read_bytes[bin] =
        std::min<u64>(out.read_bytes[bin] + std::min(cell_bytes, use.reads * sector_bytes),
                      std::min<u64>(out.bin_bytes, bytes - bin * out.bin_bytes));
  }
  return out;
}

}  // namespace dvrprof::detail
