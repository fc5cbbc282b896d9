#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// The scopes that a warp's lanes are in. Lanes mostly enter and leave together, so it keeps one
/// stack of lane masks. A lane's own scopes are the entries that hold its bit.
class LaneScopes {
 public:
  void enter(u32 lanes, u32 site) {
    for (std::size_t i = entries_.size(); lanes != 0;) {
      const Entry parent = entries_[--i];
      const u32 part = lanes & parent.lanes;
      lanes &= ~part;
      if (part == 0) continue;
      if (parent.depth < max_scope_depth) {
        Entry& entry = entries_.emplace_back();
        entry.lanes = part;
        entry.site = site;
        entry.depth = parent.depth + 1;
      } else {
        too_deep_ |= part;
        for_each_lane(part, [&](u32 lane) { ++excess_[lane]; });
      }
    }
  }

  void leave(u32 lanes) {
    for_each_lane(lanes & too_deep_, [&](u32 lane) {
      lanes &= ~(1U << lane);
      if (--excess_[lane] == 0) too_deep_ &= ~(1U << lane);
    });
    for (std::size_t i = entries_.size() - 1; lanes != 0 && i != 0; --i) {
      const u32 part = lanes & entries_[i].lanes;
      lanes &= ~part;
      entries_[i].lanes &= ~part;
      if (entries_[i].lanes == 0) entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  /// The site of the lowest lane's innermost scope, or 0.
  u32 innermost(u32 lanes) const {
    const Entry* entry = &entries_.back();
    while ((entry->lanes & lanes & (0 - lanes)) == 0) --entry;
    return entry->site;
  }

 private:
  struct Entry {
    u32 lanes, site, depth;
  };

  std::vector<Entry> entries_ = {{all_lanes, 0, 0}};
  u32 too_deep_ = 0;
  std::array<u32, warp_size> excess_{};
};

}  // namespace dvrprof::detail
