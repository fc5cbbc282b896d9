// The fix for a launch that waits for a few very long threads: dvrprof::Splitter gives each a warp.
#pragma once

#include <algorithm>
#include <vector>

#include "dvrprof/report/fixes/effects.hpp"

namespace dvrprof::detail {

inline float mean_serial(const LaunchWork& launch) {
  double sum = 0;
  for (const WarpWork& warp : launch.warps) sum += warp[WarpSum::serial];
  return static_cast<float>(sum / real(launch.warps.size()));
}

/// The seconds of the two launches that would replace one. Every lane of a long warp is taken to be
/// long, which is the worst case.
inline double seconds_if_split(const LaunchWork& launch, const Advisor& advisor) {
  constexpr float long_factor = 4;  // times the mean warp
  constexpr float overhead = 1.5F;  // for the shuffles and votes of each round
  const float limit = long_factor * mean_serial(launch);
  const WarpWork listing = table_lookup(advisor);
  LaunchWork first = launch, second = launch;
  std::vector<WarpWork> kept = launch.warps, split;
  for (WarpWork& warp : kept) {
    if (warp[WarpSum::serial] <= limit) continue;
    // It runs for as long as a mean warp before it lists its items, and each sets itself up again.
    const float set_up = limit / long_factor / warp[WarpSum::serial];
    WarpWork lane{};
    for (u32 i = 0; i < warp_sum_count; ++i) {
      lane.values[i] = warp.values[i] * (overhead / warp_size + set_up) + 2 * listing.values[i];
      warp.values[i] = warp.values[i] * set_up + 2 * listing.values[i];
    }
    split.insert(split.end(), warp_size, lane);
  }
  if (split.empty()) return estimate_time(launch, advisor.work.speeds).seconds;
  split.resize(divide_up(split.size(), launch.warps_per_block) * launch.warps_per_block);
  replace_warps(first, std::move(kept));
  replace_warps(second, std::move(split));
  second.opens_frame = false;
  return estimate_time(first, advisor.work.speeds).seconds +
         estimate_time(second, advisor.work.speeds).seconds;
}

inline void try_splitting(Advisor& advisor) {
  // Splitting rewrites a kernel's loop, and needs iterations that do not depend on each other,
  // which no trace shows. So it is advised only where no other fix could help much.
  constexpr double least_gain = 0.1, least_length = 32;
  const FrameWork& work = advisor.work;
  if (work.places.empty() || !advisor.report.code) return;
  for (const std::size_t index : advisor.typical_launches()) {
    const LaunchWork& typical = work.launches[index];
    float longest = 0;
    for (std::size_t i = 0; i < typical.blocks(); ++i)
      longest = std::max(longest, typical.longest_in(i));
    const double length = longest / mean_serial(typical);
    const double part = work.estimates[index].least_seconds / work.estimates[index].seconds;
    // Lanes that shuffle or share memory work together already, as those of a split item do.
    const bool cooperates = typical.synchronises || typical.demand[Need::shared] > 0;
    if (!(length >= least_length) || part < 0.5 || cooperates) continue;
    double saved = 0;
    for (std::size_t i = 0; i < work.launches.size(); ++i) {
      if (work.launches[i].pass == typical.pass)
        saved += work.estimates[i].seconds - seconds_if_split(work.launches[i], advisor);
    }
    if (saved <= least_gain * work.estimate.seconds) continue;
    Fix fix;
    fix.changes[typical.pass] = {};
    Finding& finding = advisor.propose("long_threads", fix, saved / work.estimate.seconds)->finding;
    finding.title = "A few long threads" + advisor.of_pass(typical.pass) + " set the time";
    finding.evidence = "The longest warp takes " + grouped(static_cast<u64>(length)) +
                       " times the mean, and alone would take " + percent(part) + " of the launch.";
    finding.advice =
        "Give each long item a warp, with one iteration of its loop for each lane, as "
        "dvrprof::Splitter does. "
        "That needs iterations whose expensive part does not depend on the one before.";
  }
}

}  // namespace dvrprof::detail
