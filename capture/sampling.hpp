// Decides whether a launch is too long to be recorded whole.
#pragma once

#include <bit>

#include "capture/capture.hpp"
#include "capture/settings.hpp"

namespace run {

/// The most time of one launch that is counted by default. If the analysis meets its target in
/// docs/performance.md, which is unmeasured, that much takes about a second, and its warm-up at
/// most as long again.
constexpr double recorded_seconds_of_launch = 0.02;

/// Call it once the launch has been timed, if it can be. The period is a power of two, so that two
/// runs of a program mostly have the same sample.
inline void choose_sample(const RunSettings& settings, Launch& launch) {
  u32 period = settings.sample_period;
  if (period == 0 && launch.times) {
    period = std::bit_ceil(
        static_cast<u32>(std::ceil(launch.times->launch.seconds / recorded_seconds_of_launch)));
  }
  if (settings.tries) return;
  launch.sample = instrument::BlockSample::of(volume(launch.grid),
                                              launch.grid[1] > 1 ? launch.grid[0] : 1, period);
  if (launch.sample.takes_all()) return;
  launch.info.sampled_from = volume(launch.grid);
  std::vector<BlockRange>& warm_up = launch.info.warm_up;
  for (u32 block = 0; block < launch.info.sampled_from; ++block) {
    if (launch.sample.counts(block) || !launch.sample.records(block)) continue;
    if (warm_up.empty() || warm_up.back().second != block) warm_up.emplace_back(block, block);
    ++warm_up.back().second;
  }
}

}  // namespace run
