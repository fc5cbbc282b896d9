// What a simulator is given and what it returns.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "dvrprof/model/address_map.hpp"
#include "dvrprof/model/cache.hpp"
#include "dvrprof/model/counted_events.hpp"
#include "dvrprof/model/loops.hpp"
#include "dvrprof/model/windows.hpp"
#include "dvrprof/pixel_map.hpp"

namespace dvrprof::detail {

struct Replay {
  const Trace& trace;
  const std::vector<Tag>& tags;
  const Gpu& gpu;
  const Options& options;
  u32 width, height;
  /// Null unless Options::warm_l2 applies. It may be empty, for a cold start.
  const L2Contents* warm_l2 = nullptr;
  // These follow from the above.
  Allocations named{tags};
  Meters meters{trace.sites};

  u32 allocations() const { return named.size(); }
  u64 pixels() const { return u64{width} * height; }
  /// The size of the maps: see Places.
  u64 places() const { return pixels() + trace.tiles.size(); }
  std::vector<u32> tile_places() const {
    std::vector<u32> places(trace.tiles.empty() ? 0 : trace.tiles.rbegin()->first + 1, no_pixel);
    auto next = static_cast<u32>(pixels());
    for (const auto& tile : trace.tiles) places[tile.first] = next++;
    return places;
  }

  /// How many Trips a launch has: by loop, and then by warp.
  std::size_t trips(const OrderedLaunch& launch) const {
    return std::min(meters.loops, u32{max_predicted_loops}) * launch.warps.size();
  }

  CacheShape l1(const OrderedLaunch& launch) const {
    return CacheShape::make(gpu.sms, launch.occupancy.l1_bytes, gpu.l1_ways, l1_depth());
  }
  /// Hits are counted for an L1 of up to this many ways.
  u32 l1_depth() const { return std::min(4 * gpu.l1_ways, u32{max_set_depth}); }
  u32 l2_fetch_sectors() const { return gpu.l2_fetch_bytes >> sector_shift; }
  CacheShape l2() const {
    return CacheShape::make(gpu.l2_partitions, gpu.l2_bytes / gpu.l2_partitions, gpu.l2_ways,
                            gpu.l2_ways);
  }
};

/// The counts of some part of the frame.
struct Tally {
  /// Kinds of access that are counted apart.
  enum Traffic : u8 { loads, stores, atomics, local };
  /// The first three are those of loads, and follow again for each other Traffic.
  enum Field : u8 {
    requests,
    active_lanes,
    sectors,
    used_bytes = 3 * (local + 1),
    split_requests,
    l2_hits,
    dram_sectors,
    l1_misses,  ///< One for each L1Result but a hit.
    fields = l1_misses + 4,
  };

  DVRPROF_DETAIL_HD static constexpr Traffic traffic_of(Kind kind) {
    if (is_load(kind)) return loads;
    return kind == Kind::store ? stores : kind == Kind::atomic ? atomics : local;
  }
  DVRPROF_DETAIL_HD static constexpr u32 of(Traffic traffic, Field field) {
    return 3 * traffic + field;
  }

  DVRPROF_DETAIL_HD static constexpr u32 of(L1Result miss) {
    return l1_misses + static_cast<u32>(miss) - 1;
  }

  u64 count[fields];

  bool is_empty() const {
    return std::all_of(count, count + fields, [](u64 one) { return one == 0; });
  }

  Tally& operator+=(const Tally& other) {
    for (u32 field = 0; field < fields; ++field) count[field] += other.count[field];
    return *this;
  }
};

/// Per-pixel maps are numbered: three for the frame's loads and three for its texture fetches, then
/// six for each allocation, and then those of the meters.
struct Plane {
  enum OfFrame : u8 { requests, active_lanes, warp_requests };
  enum OfAllocation : u8 { sectors, used_bytes, l1_hits, l2_bytes, l2_hits, dram_bytes };

  DVRPROF_DETAIL_HD static constexpr u32 of(u32 allocation, OfAllocation map) {
    return 6 + 6 * allocation + map;
  }
  DVRPROF_DETAIL_HD static constexpr u32 of(bool textures, OfFrame map) {
    return (textures ? 3 : 0) + map;
  }
  static u32 first_of_meters(const Replay& replay) { return of(replay.allocations(), sectors); }
  static u32 count(const Replay& replay) { return first_of_meters(replay) + replay.meters.maps; }
};

/// Scopes that are nested deeper count for the one at this depth.
constexpr u32 max_scope_depth = 8;

struct Counters {
  using Pair = std::pair<u32, u32>;

  std::vector<PixelMap> planes;
  std::map<Pair, Tally> accesses;  ///< By site id and allocation.
  std::map<Pair, Tally> passes;    ///< By OrderedLaunch::pass and allocation.
  std::map<Pair, Tally> scopes;    ///< By site id, and 1 for textures or 0 for the rest.
  std::vector<MeterTally> meters;
  std::vector<LoopLog> loops;
  /// For each allocation, the records of its loads by L1Lookup::reach, from 0 to
  /// Replay::l1_depth().
  std::vector<u64> reaches;
  /// Misses of an allocation's loads, by that allocation and the one that had evicted the sector.
  std::map<Pair, u64> evictions;
  bool history_kept = true;  ///< If not, the causes of misses are unreliable.
  u64 out_of_frame = 0;      ///< Times that a lane was bound to no pixel of the frame.
  std::vector<OrderedLaunch> launches;
  L2Contents l2;  ///< At the end, if Replay::warm_l2 is set.

  Counters(const Replay& replay, const std::vector<Stream>& streams)
      : planes(Plane::count(replay), PixelMap(replay.places())),
        meters(replay.meters.list.size()),
        loops(replay.meters.loops),
        reaches(std::size_t{replay.allocations()} * (replay.l1_depth() + 1)),
        launches(order_launches(replay.trace, streams, replay.gpu, replay.options)) {}

  void add(u32 pass, u32 site, u32 allocation, const Tally& tally) {
    accesses[{site, allocation}] += tally;
    passes[{pass, allocation}] += tally;
  }

  /// `trips` are those of all loops.
  void add_loop(const Replay& replay, const OrderedLaunch& launch, u32 loop, const LoopTally& tally,
                const std::vector<Trips>& trips) {
    loops[loop].add_launch(
        launch, tally, loop < max_predicted_loops ? &trips[loop * launch.warps.size()] : nullptr,
        u64{replay.trace.sample.sms_in_use(replay.gpu.sms)} * launch.occupancy.blocks_per_sm,
        thread_count(replay.options.threads));
  }
};

/// Benchmarks set it. The GPU simulator calls it with the name of each stage that it has started.
DVRPROF_DETAIL_SHARED inline std::function<void(const char* stage)> stage_observer;

inline void note_stage(const char* stage) {
  if (stage_observer) stage_observer(stage);
}

/// Rounds within a window fit 16 bits, with one value to spare.
constexpr u64 max_window_rounds = 0xffff;

/// Calls begin_launch(launch) for each launch, replay_window(launch, window) for each of its
/// windows, and end_launch(launch). begin_launch returns the most rounds that a window may have.
/// end_pass(pass) follows each run of launches that are in one pass.
template <class BeginLaunch, class ReplayWindow, class EndLaunch, class EndPass>
void for_each_window(const std::vector<OrderedLaunch>& launches, const Options& options,
                     BeginLaunch&& begin_launch, ReplayWindow&& replay_window,
                     EndLaunch&& end_launch, EndPass&& end_pass) {
  u64 total = 0;
  for (const OrderedLaunch& launch : launches) total += launch.bursts;
  u64 done = 0;
  for (const OrderedLaunch& launch : launches) {
    // Memory goes by records, so wide bursts get smaller windows.
    const u64 thinning = std::max<u64>(1, launch.records / (4 * launch.bursts + 1));
    WindowCutter cutter(launch, static_cast<u32>(divide_up(options.window_requests, thinning)),
                        std::min(begin_launch(launch), max_window_rounds));
    while (const Window* window = cutter.next()) {
      replay_window(launch, *window);
      done += window->bursts;
      if (options.progress && total != 0) {
        options.progress("simulating", static_cast<double>(done) / static_cast<double>(total));
      }
    }
    end_launch(launch);
    if (&launch == &launches.back() || (&launch)[1].pass != launch.pass) end_pass(launch.pass);
  }
}

}  // namespace dvrprof::detail
