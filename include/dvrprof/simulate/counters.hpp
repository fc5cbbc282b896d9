// What a simulator is given and what it returns.
#pragma once

#include <cstdint>
#include <vector>

#include "dvrprof/model/address_map.hpp"
#include "dvrprof/model/cache.hpp"
#include "dvrprof/model/windows.hpp"

namespace dvrprof::detail {

struct Replay {
  const Trace& trace;
  const std::vector<Tag>& tags;
  const Gpu& gpu;
  const Options& options;
  u32 width, height;

  u32 allocations() const { return static_cast<u32>(tags.size()) + 1; }  // the last is untagged
  u64 pixels() const { return u64{width} * height; }

  CacheShape l1(const LaunchSchedule& launch) const {
    return CacheShape::make(gpu.sms, launch.occupancy.l1_bytes, gpu.l1_ways);
  }
  u32 l2_fetch_sectors() const { return gpu.l2_fetch_bytes >> sector_shift; }
  CacheShape l2() const {
    return CacheShape::make(gpu.l2_partitions, gpu.l2_bytes / gpu.l2_partitions, gpu.l2_ways);
  }
};

/// The counts of one allocation, site or scope.
struct Tally {
  /// Kinds of access that are counted apart.
  enum Traffic : u8 { loads, stores, atomics, local };
  /// The first three are those of loads, and follow again for each other Traffic.
  enum Field : u8 {
    requests,
    active_lanes,
    sectors,
    l1_hits = 3 * (local + 1),
    l2_hits,
    dram_sectors,
    fields,
  };

  DVRPROF_DETAIL_HD static constexpr Traffic traffic_of(Kind kind) {
    if (is_load(kind)) return loads;
    return kind == Kind::store ? stores : kind == Kind::atomic ? atomics : local;
  }
  DVRPROF_DETAIL_HD static constexpr u32 of(Traffic traffic, Field field) {
    return 3 * traffic + field;
  }

  u64 count[fields];

  Tally& operator+=(const Tally& other) {
    for (u32 field = 0; field < fields; ++field) count[field] += other.count[field];
    return *this;
  }
};

/// Per-pixel maps are numbered: three for the frame, then three for each allocation.
struct Plane {
  enum OfFrame : u8 { requests, active_lanes, warp_requests };
  enum OfAllocation : u8 { sectors, l1_hits, l2_hits };

  DVRPROF_DETAIL_HD static constexpr u32 of(u32 allocation, OfAllocation map) {
    return 3 + 3 * allocation + map;
  }
  static constexpr u32 count(u32 allocations) { return of(allocations, sectors); }
};

/// The scopes that one lane is in, as site ids. Deeper ones count for the deepest that is kept.
struct ScopeStack {
  static constexpr u32 capacity = 8;
  u32 depth;
  u16 sites[capacity];

  DVRPROF_DETAIL_HD void apply(const Record& event) {
    if (event.kind() == Kind::enter_scope) {
      if (depth < capacity) sites[depth] = static_cast<u16>(event.site());
      ++depth;
    } else if (depth != 0) {
      --depth;
    }
  }

  /// 0 outside every scope.
  DVRPROF_DETAIL_HD u32 innermost() const {
    return depth == 0 ? 0 : sites[(depth < capacity ? depth : capacity) - 1];
  }
};

struct Counters {
  std::vector<std::vector<std::uint64_t>> planes;
  std::vector<Tally> allocations, sites, scopes;  ///< The last two by site id.
  u64 out_of_frame = 0;  ///< Times that a lane was bound to no pixel of the frame.
  std::vector<LaunchSchedule> launches;

  Counters(const Replay& replay, const std::vector<Stream>& streams)
      : planes(Plane::count(replay.allocations())),
        allocations(replay.allocations()),
        sites(replay.trace.sites.size()),
        scopes(replay.trace.sites.size()),
        launches(schedule(replay.trace, streams, replay.gpu, replay.options)) {
    for (auto& plane : planes) plane.resize(replay.pixels());
  }
};

/// Calls begin_launch(launch) for each launch, and then replay_window(launch, window) for each of
/// its windows. begin_launch returns the most rounds that a window may have.
template <class BeginLaunch, class ReplayWindow>
void for_each_window(const std::vector<LaunchSchedule>& launches, const Options& options,
                     BeginLaunch&& begin_launch, ReplayWindow&& replay_window) {
  u64 total = 0;
  for (const LaunchSchedule& launch : launches) total += launch.bursts;
  u64 done = 0;
  for (const LaunchSchedule& launch : launches) {
    WindowCutter cutter(launch, options.window_requests, begin_launch(launch));
    while (const Window* window = cutter.next()) {
      replay_window(launch, *window);
      done += window->bursts;
      if (options.progress && total != 0) {
        options.progress("simulating", static_cast<double>(done) / static_cast<double>(total));
      }
    }
  }
}

}  // namespace dvrprof::detail
