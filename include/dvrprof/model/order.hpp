// The modelled order of a launch: which SM runs each warp, and when it issues each burst.
//
// Time is counted in rounds. In a round each resident warp issues at most one burst, and the
// caches see them in the order of SM, block and warp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <vector>

#include "dvrprof/model/first_wave.hpp"
#include "dvrprof/model/speeds.hpp"
#include "dvrprof/options.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// When a warp issues its bursts.
struct Pace {
  static constexpr u32 unit = 1024;

  u64 start;   ///< The round of burst 0.
  u32 period;  ///< Rounds for each burst, times `unit`. At least `unit`.

  DVRPROF_DETAIL_HD constexpr u64 round_of(u64 burst) const {
    return start + burst * period / unit;
  }
  /// The round at whose end a fence empties L1, if the warp has issued `bursts` before the fence.
  DVRPROF_DETAIL_HD constexpr u64 fence_round(u64 bursts) const {
    return round_of(bursts == 0 ? 0 : bursts - 1);
  }
  /// How many bursts the warp issues before `round`, if its stream does not end first.
  constexpr u64 bursts_before(u64 round) const {
    return round <= start ? 0 : divide_up((round - start) * unit, period);
  }
};

struct OrderedWarp {
  Stream stream;
  Pace pace;
  u32 sm;
  u32 slot;  ///< No two warps that are resident on the GPU at once have the same slot.
};

struct OrderedLaunch {
  std::vector<OrderedWarp> warps;  ///< Sorted by block and warp, and so by first round.
  LaunchInfo info;
  Occupancy occupancy{};
  u32 pass = 0;  ///< Equal for launches of one name. Passes are numbered as they first appear.
  u32 warps_per_block = 0;
  u32 warp_slots = 0;  ///< The highest OrderedWarp::slot, plus 1.
  u64 blocks = 0;
  u64 bursts = 0, records = 0;
  u64 rounds = 0;

  /// How many of the launch's blocks each recorded one stands for.
  double weight() const {
    return std::max(1.0, static_cast<double>(info.sampled_from) / static_cast<double>(blocks));
  }
};

/// For each pass, how freely the warps of one block drift apart, where 1 is as freely as blocks do.
using Looseness = std::vector<double>;

/// A warp's Pace::period, with its block's and its own random drift. `launch` counts from 0.
inline u32 warp_period(const Options& options, double looseness, u64 launch, WarpKey key) {
  const auto up_to = [](double fraction, u64 random) {
    return static_cast<u32>(random % static_cast<u64>(std::lround(fraction * Pace::unit) + 1));
  };
  const u64 of_block = mix(mix(options.seed + 1) + (launch << 32 | key.block()));
  return Pace::unit + up_to(options.drift, of_block) +
         up_to(std::max(options.warp_drift, looseness * options.drift), mix(of_block + key.warp()));
}

/// An SM has a *block slot* for each block that can be resident on it. The slots are numbered in
/// the order of deal_first_wave(). Each block in linear order takes the slot that is free first,
/// until its longest warp has ended.
inline void assign_blocks(OrderedLaunch& launch, u64 number, const Speeds& speeds,
                          const Options& options, double looseness) {
  using BlockSlot = std::pair<u64, u32>;  // the round from which it is free; its index
  std::priority_queue<BlockSlot, std::vector<BlockSlot>, std::greater<>> slots;
  const u32 blocks_per_sm = launch.occupancy.blocks_per_sm;
  const u64 count = std::min(u64{speeds.sms} * blocks_per_sm, launch.blocks);
  // A sample of less than a wave gets fewer SMs, so that each L1 is as crowded as in the launch.
  const u64 resident =
      std::min(u64{speeds.sms} * blocks_per_sm, std::max(launch.blocks, launch.info.sampled_from));
  const auto busy = static_cast<u32>(divide_up(speeds.sms * count, resident));
  const std::vector<u32> sms =
      deal_first_wave(count, busy, blocks_per_sm, busy == speeds.sms ? speeds.eager_sms : 0, 0);
  for (u32 block_slot = 0; block_slot < count; ++block_slot) slots.emplace(0, block_slot);

  for (auto warp = launch.warps.begin(); warp != launch.warps.end();) {
    const u32 block = warp->stream.key.block();
    const auto [start, block_slot] = slots.top();
    slots.pop();
    u64 end = start;
    for (; warp != launch.warps.end() && warp->stream.key.block() == block; ++warp) {
      const u64 bursts = warp->stream.bursts;
      warp->pace = {start, warp_period(options, looseness, number, warp->stream.key)};
      warp->sm = sms[block_slot];
      warp->slot = block_slot * launch.warps_per_block + warp->stream.key.warp();
      launch.warp_slots = std::max(launch.warp_slots, warp->slot + 1);
      if (bursts != 0) end = std::max(end, warp->pace.round_of(bursts - 1) + 1);
      launch.bursts += bursts;
      launch.records += warp->stream.records;
    }
    slots.emplace(end, block_slot);
    launch.rounds = std::max(launch.rounds, end);
  }
}

/// Groups the streams of index_streams() into launches, and gives each warp its SM and its pace.
inline std::vector<OrderedLaunch> order_launches(const Trace& trace,
                                                 const std::vector<Stream>& streams, const Gpu& gpu,
                                                 const Options& options,
                                                 const Looseness& looseness = {}) {
  std::vector<OrderedLaunch> launches;
  for (const Stream& stream : streams) {
    if (launches.empty() || launches.back().warps[0].stream.key.launch() != stream.key.launch()) {
      OrderedLaunch& launch = launches.emplace_back();
      launch.warps_per_block = stream.key.warps_per_block();
      const auto known = trace.launches.find(stream.key.launch());
      launch.info =
          known != trace.launches.end() ? known->second : LaunchInfo{"", needs_of(options)};
      launch.occupancy = occupancy(gpu, launch.warps_per_block, launch.info.needs);
    }
    OrderedLaunch& launch = launches.back();
    if (launch.warps.empty() || launch.warps.back().stream.key.block() != stream.key.block())
      ++launch.blocks;
    launch.warps.push_back({stream, {}, 0, 0});
  }
  const Speeds speeds(gpu, trace.sample);
  std::map<std::string, u32> passes;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const u32 pass = launches[i].pass =
        passes.emplace(launches[i].info.name, static_cast<u32>(passes.size())).first->second;
    assign_blocks(launches[i], i, speeds, options, pass < looseness.size() ? looseness[pass] : 0);
  }
  return launches;
}

}  // namespace dvrprof::detail
