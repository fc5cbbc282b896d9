// Puts the launches of a frame with CUDA graphs into the order of the calls: see LaunchSlot.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dvrprof/record/cuda/ring.hpp"

namespace dvrprof::detail {

class LaunchNumbers {
 public:
  /// Changes no number.
  LaunchNumbers() = default;

  LaunchNumbers(const std::vector<LaunchSlot>& slots, u32 first_numbered)
      : first_(first_numbered), ranks_(slots.size()) {
    std::vector<std::pair<u64, u32>> launches;
    for (u32 i = 0; i < slots.size(); ++i) {
      if (slots[i].key == 0) continue;
      // The low bits of %gridid wrap, so count from well before the frame. A graph's are older than
      // those of the launches that follow it.
      const u64 age = (slots[i].key - first_ + WarpKey::launch_mask / 2) & WarpKey::launch_mask;
      launches.emplace_back(slots[i].key >> 32 << 32 | age, i);
    }
    std::sort(launches.begin(), launches.end());
    for (u32 rank = 0; rank < launches.size(); ++rank) ranks_[launches[rank].second] = rank;
  }

  /// The final number of a launch, from the one that the hooks gave it.
  u32 of(u32 launch) const {
    const u32 slot = (launch - first_) & WarpKey::launch_mask;
    return slot < ranks_.size() ? (first_ + ranks_[slot]) & WarpKey::launch_mask : launch;
  }
  WarpKey of(WarpKey key) const { return key.in_launch(of(key.launch())); }

 private:
  u32 first_ = 0;
  std::vector<u32> ranks_;  ///< Indexed by slot.
};

}  // namespace dvrprof::detail
