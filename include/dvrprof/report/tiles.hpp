// A thread that works for a tile is counted in one map element for the whole tile. This file moves
// those counts to the tile's pixels.
#pragma once

#include <utility>
#include <vector>

#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// Adds amounts to rectangles of pixels in constant time each; add_to() takes the 2-D prefix sum.
class RectangleSums {
 public:
  RectangleSums(u32 width, u32 height) : width_(width), corners_(u64{width + 1} * (height + 1)) {}

  void add(const Tile& area, u64 amount) {
    at(area.x, area.y) += amount;
    at(area.x + area.width, area.y) -= amount;
    at(area.x, area.y + area.height) -= amount;
    at(area.x + area.width, area.y + area.height) += amount;
  }

  /// Divides the amount evenly among the pixels. The first ones get the remainder, one each.
  void divide(const Tile& area, u64 amount) {
    const u64 pixels = u64{area.width} * area.height;
    const auto rest = static_cast<u32>(amount % pixels);
    add(area, amount / pixels);
    add({area.x, area.y, area.width, rest / area.width}, 1);
    add({area.x, area.y + rest / area.width, rest % area.width, 1}, 1);
  }

  void add_to(PixelMap& map) {
    std::vector<u64> above(width_);
    for (u32 y = 0; u64{y} * width_ < map.size(); ++y) {
      u64 left = 0;
      for (u32 x = 0; x < width_; ++x) map.add(u64{y} * width_ + x, above[x] += left += at(x, y));
    }
  }

 private:
  u64& at(u32 x, u32 y) { return corners_[u64{y} * (width_ + 1) + x]; }

  u32 width_;
  std::vector<u64> corners_;
};

/// Moves the tiles' counts, stored after the pixels, to their pixels, and cuts `map` to the frame's
/// size. Each pixel gets its tile's whole count, or with `is_divided` an equal part of it.
inline void spread_tiles(const Replay& replay, PixelMap& map, bool is_divided) {
  std::vector<std::pair<Tile, u64>> counts;
  for (const auto& [id, tile] : replay.trace.tiles) {
    if (const u64 count = map[replay.tile_indices[id]]) counts.emplace_back(tile, count);
  }
  MapPages::resize(map, replay.pixels());
  if (counts.empty()) return;
  RectangleSums sums(replay.width, replay.height);
  for (const auto& [tile, count] : counts)
    is_divided ? sums.divide(tile, count) : sums.add(tile, count);
  sums.add_to(map);
}

/// Spreads the tiles of every map of MapIndex. A quantity's Spread says whether it is divided.
inline void spread_tiles(const Replay& replay, std::vector<PixelMap>& maps) {
  if (replay.trace.tiles.empty()) return;
  std::vector<bool> is_divided(maps.size());
  for (const Quantity& entry : quantities) {
    if (!entry.has_map || entry.spread == Spread::each_pixel) continue;
    for (const auto& [site, target] : replay.events.list) {
      if (counted_per(site.kind) == entry.per)
        is_divided[target.first_map + index_in(Subset::maps, entry.id)] = true;
    }
  }
  for (std::size_t i = 0; i < maps.size(); ++i) spread_tiles(replay, maps[i], is_divided[i]);
}

}  // namespace dvrprof::detail
