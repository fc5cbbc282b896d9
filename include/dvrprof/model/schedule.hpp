// The modelled order of a launch: which SM runs each warp, and when it issues each request.
//
// Time is counted in rounds. In a round each resident warp issues at most one request, and the
// caches see them in the order of SM, block and warp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <vector>

#include "dvrprof/model/gpu.hpp"
#include "dvrprof/options.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// When the warps of one block issue their requests.
struct Pace {
  static constexpr u32 unit = 1024;

  u64 start;   ///< The round of request 0.
  u32 period;  ///< Rounds for each request, times `unit`. At least `unit`.

  DVRPROF_DETAIL_HD constexpr u64 round_of(u64 request) const {
    return start + request * period / unit;
  }
  /// How many requests an endless stream issues before `round`.
  constexpr u64 requests_before(u64 round) const {
    return round <= start ? 0 : divide_up((round - start) * unit, period);
  }
};

struct ScheduledWarp {
  Stream stream;
  Pace pace;
  u32 sm;
};

struct LaunchSchedule {
  std::vector<ScheduledWarp> warps;  ///< By block and warp, and so by start.
  Occupancy occupancy{};
  u32 warps_per_block = 0;
  u64 blocks = 0;
  u64 requests = 0;
};

/// `launch` counts the frame's launches from 0.
inline u32 block_period(const Options& options, u64 launch, u32 block) {
  const auto most = static_cast<u64>(std::lround(options.drift * Pace::unit));
  return Pace::unit +
         static_cast<u32>(mix(mix(options.seed + 1) + (launch << 32 | block)) % (most + 1));
}

/// Deals the blocks out in linear order, each to the place that is free first. Place p is on SM
/// p mod sms. A block holds its place until its longest warp has ended.
inline void place_blocks(LaunchSchedule& launch, u64 number, u32 sms, const Options& options) {
  using Place = std::pair<u64, u32>;  // the round from which it is free; its index
  std::priority_queue<Place, std::vector<Place>, std::greater<>> places;
  const u64 count = std::min<u64>(u64{sms} * launch.occupancy.blocks_per_sm, launch.warps.size());
  for (u32 place = 0; place < count; ++place) places.emplace(0, place);

  for (auto warp = launch.warps.begin(); warp != launch.warps.end(); ++launch.blocks) {
    const u32 block = warp->stream.key.block();
    const auto [start, place] = places.top();
    places.pop();
    const Pace pace{start, block_period(options, number, block)};
    u64 longest = 0;
    for (; warp != launch.warps.end() && warp->stream.key.block() == block; ++warp) {
      warp->pace = pace;
      warp->sm = place % sms;
      longest = std::max(longest, warp->stream.requests);
      launch.requests += warp->stream.requests;
    }
    places.emplace(longest == 0 ? start : pace.round_of(longest - 1) + 1, place);
  }
}

/// `streams` is from index_streams(). Launches run one after another.
inline std::vector<LaunchSchedule> schedule(const std::vector<Stream>& streams, const Gpu& gpu,
                                            const Options& options) {
  std::vector<LaunchSchedule> launches;
  for (const Stream& stream : streams) {
    if (launches.empty() || launches.back().warps[0].stream.key.launch() != stream.key.launch()) {
      LaunchSchedule& launch = launches.emplace_back();
      launch.warps_per_block = stream.key.warps_per_block();
      launch.occupancy = occupancy(gpu, launch.warps_per_block, options.registers_per_thread,
                                   options.shared_bytes);
    }
    launches.back().warps.push_back({stream, {}, 0});
  }
  for (std::size_t i = 0; i < launches.size(); ++i) place_blocks(launches[i], i, gpu.sms, options);
  return launches;
}

}  // namespace dvrprof::detail
