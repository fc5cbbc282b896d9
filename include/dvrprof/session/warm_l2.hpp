// What L2 held at the end of one frame, for the start of the next.
#pragma once

#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

class WarmL2 {
 public:
  /// Returns the previous frame's L2 lines, or none if it modelled an L2 of another shape. If a
  /// tag's range has changed, its lines keep their ways but lose their sectors, so that the new
  /// buffer cannot hit them.
  L2Contents take(const Replay& replay) {
    L2Contents lines = std::exchange(lines_, {});
    if (shape_of(replay) != shape_) return {};
    for (LineSectors& held : lines) {
      const u64 tag = ((held.line() << line_shift) - tag_region(0)) >> tag_region_shift;
      if (tag >= tags_.size()) continue;
      const bool same = tag < replay.tags.size() && replay.tags[tag].begin == tags_[tag].begin &&
                        replay.tags[tag].bytes == tags_[tag].bytes;
      if (!same) held = LineSectors::make(held.line(), 0);
    }
    return lines;
  }

  void keep(const Replay& replay, L2Contents lines) {
    tags_ = replay.tags;
    shape_ = shape_of(replay);
    lines_ = std::move(lines);
  }

 private:
  using Shape = std::tuple<u32, u32, u32>;

  static Shape shape_of(const Replay& replay) {
    const CacheShape l2 = replay.l2();
    return {l2.units, l2.sets, l2.ways};
  }

  L2Contents lines_;
  std::vector<Tag> tags_;
  Shape shape_;
};

}  // namespace dvrprof::detail
