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
#include "dvrprof/model/warp_place.hpp"

namespace dvrprof::detail {

/// What a simulator has counted in one launch.
struct LaunchDemands {
  std::map<std::pair<u32, u32>, DemandTally> accesses;  ///< The key is (site id, allocation).
  /// The demands of accesses and of code. The key is a site id, or 0 outside every scope.
  std::map<u32, DemandTally> scopes;
  std::vector<WarpTally> warps;   ///< For each of OrderedLaunch::warps.
  std::vector<u64> atomics;       ///< For each atomic_group(), or empty.
  std::vector<WarpPlace> places;  ///< For each of OrderedLaunch::warps.
};

class CostLog {
 public:
  CostLog(const Speeds& given, bool is_warm)
      : speeds(given), l2_room_(is_warm ? 0 : given.l2_capacity) {}

  void end_launch(const OrderedLaunch& launch, const LaunchDemands& counted) {
    LaunchWork& work = launches.emplace_back();
    work.pass = launch.pass;
    work.opens_frame = estimates.empty();
    work.warps_per_block = launch.warps_per_block;
    work.blocks_per_sm = launch.occupancy.blocks_per_sm;
    work.needs = launch.info.needs;
    work.l2_room = l2_room_;
    work.weight = launch.weight();
    add_demands(counted, work);
    work.synchronises = launch.info.synchronises || work.demand[Need::barriers] != 0;
    std::vector<WarpPlace>& own_places = places.emplace_back();
    std::vector<u32>& own_blocks = blocks.emplace_back();
    for (std::size_t i = 0; i < launch.warps.size(); ++i) {
      const WarpKey key = launch.warps[i].stream.key;
      if (own_blocks.empty() || key.block() != own_blocks.back()) {
        own_blocks.push_back(key.block());
        if (key.block() < launch.info.waits.size())
          work.waits.push_back(launch.info.waits[key.block()]);
        work.warps.resize(work.warps.size() + work.warps_per_block);
      }
      const std::size_t index = work.warps.size() - work.warps_per_block + key.warp();
      own_places.resize(work.warps.size());
      own_places[index] = counted.places[i];
      WarpWork& warp = work.warps[index];
      for (u32 k = 0; k < warp_sum_count; ++k)
        warp.values[k] = static_cast<float>(counted.warps[i].values[k]);
    }

    estimates.push_back(estimate_time(work, speeds));
    l2_room_ = std::max(0.0, l2_room_ - weight_in(Unit::dram, work.demand));
  }

  /// The demand and the time of each pass, by OrderedLaunch::pass.
  std::vector<PassTime> passes() const {
    std::vector<PassTime> all;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      all.resize(std::max<std::size_t>(all.size(), launches[i].pass + 1));
      all[launches[i].pass].demand += launches[i].demand;
      all[launches[i].pass].estimate += estimates[i];
    }
    return all;
  }

  Speeds speeds;
  std::vector<LaunchWork> launches;
  std::vector<Estimate> estimates;             ///< One for each launch.
  std::vector<std::vector<WarpPlace>> places;  ///< By launch, as LaunchWork::warps.
  std::vector<std::vector<u32>> blocks;        ///< By launch: each block's index in its grid.
  std::map<std::tuple<u32, u32, u32>, Demand> accesses;  ///< By (pass, site id, allocation).
  std::map<std::pair<u32, u32>, Demand> scopes;          ///< By (pass, site id).

 private:
  /// Adds the launch's demands to `work`, `accesses` and `scopes`. Write-backs and hot atomics are
  /// known only for a whole allocation, so they are divided among its sites here. They are rounded,
  /// so that sums are the same in any order.
  ///
  /// The modelled L2 has no dirty bits. So a store that hits L2 is taken to reach DRAM, up to as
  /// many sectors as the launch read of that allocation from DRAM. That fits an update in place.
  void add_demands(const LaunchDemands& counted, LaunchWork& work) {
    const auto completed = [](const DemandTally& tally, double written, double hot) {
      Demand demand{};
      demand += tally;
      demand[Need::dram_writes] += std::round(written * demand[Need::rewrites]);
      demand[Need::hot_atomics] = std::round(hot * demand[Need::atomics]);
      return demand;
    };
    const auto fraction = [](double part, double whole) {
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
    const double hot =
        of_hot_owner == 0 ? 0 : fraction(static_cast<double>(*hottest), of_hot_owner);

    Demand all{};
    double first_writes = 0;
    for (const auto& [key, tally] : counted.accesses) {
      const Demand& own = allocations[key.second];
      const Demand demand = completed(tally, fraction(own[Need::dram_reads], own[Need::rewrites]),
                                      is_hot(key.second) ? hot : 0);
      accesses[{work.pass, key.first, key.second}] += demand;
      all += demand;
      first_writes += static_cast<double>(tally[Need::dram_writes]);
    }
    for (const auto& [scope, tally] : counted.scopes) {
      if (tally.is_empty()) continue;
      const Demand demand =
          completed(tally, fraction(all[Need::dram_writes] - first_writes, all[Need::rewrites]),
                    fraction(all[Need::hot_atomics], all[Need::atomics]));
      scopes[{work.pass, scope}] += demand;
      work.demand += demand;
    }
  }

  double l2_room_;
};

}  // namespace dvrprof::detail
