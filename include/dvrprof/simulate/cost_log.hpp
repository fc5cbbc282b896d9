// Collects what the simulators have found for the model of time, launch by launch.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/model/order.hpp"
#include "dvrprof/model/time.hpp"
#include "dvrprof/model/warp_clock.hpp"
#include "dvrprof/pixel_map.hpp"

namespace dvrprof::detail {

/// What a simulator has counted in one launch.
struct LaunchDemands {
  std::map<std::pair<u32, u32>, DemandTally> accesses;  ///< The key is (site id, allocation).
  /// Of accesses and of code. The key is a site id, or 0 outside every scope.
  std::map<u32, DemandTally> scopes;
  std::vector<u64> serial_ticks;  ///< For each of OrderedLaunch::warps.
  std::vector<u64> atomics;       ///< For each atomic_group(), or empty.
};

class CostLog {
 public:
  /// `map_size` is as in Replay.
  CostLog(const Speeds& given, u64 map_size, bool is_warm)
      : speeds(given), cost(map_size), idle(map_size), l2_room_(is_warm ? 0 : given.l2_capacity) {}

  void end_launch(const OrderedLaunch& launch, const LaunchDemands& counted) {
    LaunchWork& work = launches.emplace_back();
    work.pass = launch.pass;
    work.warps_per_block = launch.warps_per_block;
    work.blocks_per_sm = launch.occupancy.blocks_per_sm;
    work.needs = launch.info.needs;
    work.l2_room = l2_room_;
    add_demands(counted, work);
    work.synchronises = launch.info.synchronises || work.demand[Need::barriers] != 0;
    for (std::size_t i = 0; i < launch.warps.size(); ++i) {
      if (i == 0 || launch.warps[i].stream.key.block() != launch.warps[i - 1].stream.key.block())
        work.blocks.push_back({0, 0});
      const auto ticks = static_cast<float>(counted.serial_ticks[i]);
      work.blocks.back() = {std::max(work.blocks.back().longest, ticks),
                            work.blocks.back().sum + ticks};
    }

    estimates.push_back(estimate_time(work, speeds));
    unmapped_ += estimates.back();
    unmapped_serial_ += work.demand.serial();
    l2_room_ = std::max(0.0, l2_room_ - weight_in(Unit::dram, work.demand));
  }

  /// Divides the time of the launches since the last call among the pixels. `shares` has each
  /// ShareMap, with one more element for the lanes that had no pixel.
  void end_pass(const std::vector<PixelMap>& shares) {
    constexpr double picoseconds = 1e12;
    std::array<double, share_maps> sums{}, prices{};
    for (u32 map = 0; map < idle_shares; ++map)
      for_each_share(shares[map],
                     [&](u64 /*pixel*/, u64 share) { sums[map] += static_cast<double>(share); });
    for (const UnitEntry& entry : units) {
      const ShareMap map = sums[entry.map] > 0 ? entry.map : serial_shares;
      if (sums[map] > 0) prices[map] += unmapped_.charged[entry.unit] * picoseconds / sums[map];
    }
    if (unmapped_serial_ > 0)
      prices[idle_shares] = unmapped_.seconds * picoseconds / (warp_size * unmapped_serial_);

    for (u32 map = 0; map < share_maps; ++map) {
      PixelMap& out = map == idle_shares ? idle : cost;
      double owed = 0;  // the fractions of a picosecond go to the next pixel
      for_each_share(shares[map], [&](u64 pixel, u64 share) {
        if (pixel == out.size()) return;
        owed += prices[map] * static_cast<double>(share);
        const auto whole = static_cast<u64>(owed);
        out.add(pixel, whole);
        owed -= static_cast<double>(whole);
      });
    }
    unmapped_ = {};
    unmapped_serial_ = 0;
  }

  Speeds speeds;
  std::vector<LaunchWork> launches;
  std::vector<Estimate> estimates;                       ///< One for each launch.
  std::map<std::tuple<u32, u32, u32>, Demand> accesses;  ///< By (pass, site id, allocation).
  std::map<std::pair<u32, u32>, Demand> scopes;          ///< By (pass, site id).
  PixelMap cost, idle;                                   ///< Picoseconds.

 private:
  template <class Visit>
  static void for_each_share(const PixelMap& map, const Visit& visit) {
    for (u64 first = 0; first < map.size(); first += PixelMap::page_pixels) {
      if (MapPages::of(map)[first / PixelMap::page_pixels].empty()) continue;
      for (u64 i = first; i < std::min<u64>(map.size(), first + PixelMap::page_pixels); ++i) {
        if (const u64 share = map[i]) visit(i, share);
      }
    }
  }

  /// Two needs are known only for a whole allocation, so they are shared out here. Whole numbers
  /// keep the sums the same in any order.
  ///
  /// L2 has no dirty bits. A rewrite is taken to reach DRAM if the launch has read as many sectors
  /// of that allocation from there, as an update in place does.
  void add_demands(const LaunchDemands& counted, LaunchWork& work) {
    const auto completed = [](const DemandTally& tally, double written, double hot) {
      Demand demand{};
      demand += tally;
      demand[Need::dram_writes] += std::round(written * demand[Need::rewrites]);
      demand[Need::hot_atomics] = std::round(hot * demand[Need::atomics]);
      return demand;
    };
    const auto share = [](double part, double whole) {
      return std::min(1.0, part / std::max(1.0, whole));
    };
    const auto hottest = std::max_element(counted.atomics.begin(), counted.atomics.end());
    const auto is_hot = [&](u32 allocation) {
      return allocation % atomic_owners == (hottest - counted.atomics.begin()) % atomic_owners;
    };
    std::map<u32, Demand> allocations;
    double of_hot_owner = 0;
    for (const auto& [key, tally] : counted.accesses) {
      allocations[key.second] += tally;
      of_hot_owner += is_hot(key.second) ? static_cast<double>(tally[Need::atomics]) : 0;
    }
    const double hot = of_hot_owner == 0 ? 0 : share(static_cast<double>(*hottest), of_hot_owner);

    Demand all{};
    double first_writes = 0;
    for (const auto& [key, tally] : counted.accesses) {
      const Demand& own = allocations[key.second];
      const Demand demand = completed(tally, share(own[Need::dram_reads], own[Need::rewrites]),
                                      is_hot(key.second) ? hot : 0);
      accesses[{work.pass, key.first, key.second}] += demand;
      all += demand;
      first_writes += static_cast<double>(tally[Need::dram_writes]);
    }
    for (const auto& [scope, tally] : counted.scopes) {
      if (tally.is_empty()) continue;
      const Demand demand =
          completed(tally, share(all[Need::dram_writes] - first_writes, all[Need::rewrites]),
                    share(all[Need::hot_atomics], all[Need::atomics]));
      scopes[{work.pass, scope}] += demand;
      work.demand += demand;
    }
  }

  double l2_room_;
  // Of the launches that are not in the maps yet.
  Estimate unmapped_;
  double unmapped_serial_ = 0;
};

}  // namespace dvrprof::detail
