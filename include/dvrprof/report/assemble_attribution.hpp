// Moves the per-pixel maps of time and bytes from a simulator's Attribution into a report.
#pragma once

#include <algorithm>
#include <utility>

#include "dvrprof/report/data.hpp"
#include "dvrprof/report/tiles.hpp"

namespace dvrprof::detail {

/// Moves a map of time or bytes out, with each tile's amount divided among the tile's pixels.
inline PixelMap take_attributed(const Replay& replay, PixelMap& amounts) {
  spread_tiles(replay, amounts, true);
  return std::move(amounts);
}

/// Spreads tiles over pixels for a series of maps that add up to a total, such as the time of each
/// source line. A tile's amount seldom divides evenly, so each map's remainder starts at the pixel
/// where the previous map's ended. The maps then still add up to the total in every pixel.
class PartMaps {
 public:
  explicit PartMaps(const Replay& replay)
      : replay_(replay), sum_(replay.map_size()), spread_sum_(replay.pixels()) {}

  PixelMap take(PixelMap& amounts) {
    if (replay_.trace.tiles.empty()) return std::move(amounts);
    MapPages::for_each_nonzero(amounts,
                               [&](u64 element, u64 amount) { sum_.add(element, amount); });
    PixelMap with_part = sum_, part(replay_.pixels());
    spread_tiles(replay_, with_part, true);
    MapPages::for_each_nonzero(
        with_part, [&](u64 pixel, u64 amount) { part.set(pixel, amount - spread_sum_[pixel]); });
    spread_sum_ = std::move(with_part);
    return part;
  }

 private:
  const Replay& replay_;
  PixelMap sum_, spread_sum_;  ///< The sum of the parts so far, before and after spreading tiles.
};

/// The histogram of an allocation's loads along its addresses. Empty unless it has a tag.
inline AddressReport describe_addresses(const Counters& counters, u32 allocation, u64 bytes) {
  const Cells cells = counters.cells[allocation];
  AddressReport out;
  if (!cells.is_tagged) return out;
  out.bin_bytes = cells.cells_in_bin * cells.cell_bytes();
  for (u64 i = 0; i < cells.bins; ++i) {
    const BinUse& bin = counters.bins[u64{allocation} * BinUse::max_bins + i];
    out.sectors.push_back(bin.use.reads);
    out.l1_misses.push_back(bin.use.l1_misses);
    out.dram_sectors.push_back(bin.use.dram_sectors);
    out.read_bytes.push_back(
        std::min<u64>({bin.read_bytes, out.bin_bytes, bytes - i * out.bin_bytes}));
  }
  return out;
}

}  // namespace dvrprof::detail
