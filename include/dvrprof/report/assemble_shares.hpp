// Takes the maps that add up, traffic and time, from a simulator's Attribution into a report.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/data.hpp"
#include "dvrprof/report/tiles.hpp"

namespace dvrprof::detail {

/// Leaves a map of the frame's size.
inline PixelMap take_shares(const Replay& replay, PixelMap& shares) {
  spread_tiles(replay, shares, true);
  return std::move(shares);
}

/// Takes the maps of the parts of one whole. A tile's amount seldom divides evenly among its
/// pixels. So each part's remainder goes to the pixels after those that took the part before, and
/// the parts still add up to the whole in every pixel.
class PartMaps {
 public:
  explicit PartMaps(const Replay& replay)
      : replay_(replay), sum_(replay.map_size()), spread_sum_(replay.pixels()) {}

  PixelMap take(PixelMap& shares) {
    if (replay_.trace.tiles.empty()) return std::move(shares);
    MapPages::for_each_nonzero(shares, [&](u64 element, u64 amount) { sum_.add(element, amount); });
    PixelMap with_part = sum_, part(replay_.pixels());
    spread_tiles(replay_, with_part, true);
    MapPages::for_each_nonzero(
        with_part, [&](u64 pixel, u64 amount) { part.set(pixel, amount - spread_sum_[pixel]); });
    spread_sum_ = std::move(with_part);
    return part;
  }

 private:
  const Replay& replay_;
  PixelMap sum_, spread_sum_;  ///< Of the parts so far.
};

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
    const SectorUse& use = counters.uses.in_frame(cells.first + static_cast<u32>(i));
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
