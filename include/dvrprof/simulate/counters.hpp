// What a simulator is given and what it returns.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/model/address_map.hpp"
#include "dvrprof/model/cache.hpp"
#include "dvrprof/model/code_demand.hpp"
#include "dvrprof/model/counted_events.hpp"
#include "dvrprof/model/loops.hpp"
#include "dvrprof/model/sector_use.hpp"
#include "dvrprof/model/windows.hpp"
#include "dvrprof/pixel_map.hpp"
#include "dvrprof/simulate/attribution.hpp"
#include "dvrprof/simulate/cost_log.hpp"

namespace dvrprof::detail {

/// A record that went to L2 or waited for one that did, of a warp that `dvrprof inspect` follows.
struct WatchedMiss {
  u32 burst, lanes;
  Outcome outcome;
  u32 ticks;  ///< What the miss adds to its warp's serial time.
};

/// The misses of each followed warp. The key is WarpKey::bits.
using WatchedWarps = std::map<u64, std::vector<WatchedMiss>>;

/// For each tile's id, its element of a map. Ids differ from run to run, and rounding goes from one
/// element to the next, so the tiles are in the order of their rectangles.
inline std::vector<u32> number_tiles(const std::map<u32, Tile>& tiles, u32 first) {
  std::vector<std::tuple<u32, u32, u32, u32, u32>> sorted;
  for (const auto& [id, tile] : tiles)
    sorted.emplace_back(tile.y, tile.x, tile.height, tile.width, id);
  std::sort(sorted.begin(), sorted.end());
  std::vector<u32> elements(tiles.empty() ? 0 : tiles.rbegin()->first + 1, no_pixel);
  for (const auto& tile : sorted) elements[std::get<4>(tile)] = first++;
  return elements;
}

struct Replay {
  const Trace& trace;
  const std::vector<Tag>& tags;
  const Gpu& gpu;
  const Options& options;
  u32 width, height;
  /// What L2 holds at the start, which may be nothing. If null, Counters::l2 is not needed either.
  const L2Contents* warm_l2 = nullptr;
  bool follows_frame = false;  ///< Those lines are what an earlier frame has left.
  bool is_warm_up = false;     ///< It replays the blocks of LaunchInfo::warm_up, and no others.
  /// If not null, the host simulator appends the misses of each warp that is a key of this map.
  WatchedWarps* watched = nullptr;
  Looseness looseness{};  ///< Empty until a first replay has measured it.
  // The remaining members are derived from those above.
  Allocations named{tags, trace.has_local};
  CountedEvents events{trace.sites, MapIndex::first_of_events(named.size())};
  Speeds speeds{gpu, trace.sample};
  std::vector<u32> tile_indices = number_tiles(trace.tiles, width* height);

  u32 allocations() const { return named.size(); }
  u32 first_code_map() const { return events.end_of_maps; }
  u32 maps() const {
    return trace.code.empty() ? first_code_map()
                              : MapIndex::of_branch(first_code_map(), trace.code.branch_maps());
  }
  u64 pixels() const { return u64{width} * height; }
  /// The elements of a map: one for each pixel, and then one for each tile.
  u64 map_size() const { return pixels() + trace.tiles.size(); }

  PixelIndexer indexer() const {
    return {{width, height}, tile_indices.data(), static_cast<u32>(tile_indices.size())};
  }

  std::vector<SiteTraits> site_traits() const {
    std::vector<SiteTraits> all;
    for (const SourceSite& site : trace.sites) all.push_back(site.traits);
    return all;
  }
  /// The traits of each allocation.
  std::vector<TextureTraits> texture_traits() const {
    std::vector<TextureTraits> all;
    for (const Allocations::Entry& entry : named.entries) all.push_back(entry.traits);
    return all;
  }

  /// The size of a launch's array of Trips, [loop][warp].
  std::size_t trips(const OrderedLaunch& launch) const {
    return std::min(events.loops, u32{max_predicted_loops}) * launch.warps.size();
  }

  CacheShape l1(const OrderedLaunch& launch) const {
    return CacheShape::make(gpu.sms, launch.occupancy.l1_bytes, gpu.l1_ways, l1_depth());
  }
  /// The depth of L1's LRU stacks. One replay gives the hits for any number of ways up to this.
  u32 l1_depth() const { return std::min(4 * gpu.l1_ways, u32{max_set_depth}); }
  Wiring wiring() const {
    return {gpu.l2_partitions, speeds.sms - speeds.eager_sms, gpu.compute_capability == "8.0"};
  }
  u32 l2_fetch_sectors() const { return gpu.l2_fetch_bytes >> sector_shift; }
  CacheShape l2() const {
    return CacheShape::make(gpu.l2_partitions, gpu.l2_bytes / gpu.l2_partitions, gpu.l2_ways,
                            gpu.l2_ways);
  }
};

struct Counters {
  using Pair = std::pair<u32, u32>;

  std::vector<PixelMap> maps;      ///< See MapIndex.
  std::map<Pair, Tally> accesses;  ///< The key is (site id, allocation).
  std::map<Pair, Tally> passes;    ///< The key is (OrderedLaunch::pass, allocation).
  /// The key is (OrderedLaunch::pass, site id, allocation).
  std::map<std::tuple<u32, u32, u32>, Tally> parts;
  std::map<Pair, Tally> scopes;    ///< The key is (site id, Side).
  std::vector<EventTally> events;  ///< One for each of Replay::events.
  std::vector<LoopLog> loops;
  std::map<Pair, BlockTally> blocks;  ///< The key is (OrderedLaunch::pass, index of Code::blocks).
  std::map<u32, EventTally> code_scopes;  ///< The key is a site id.
  /// How many loaded sectors had each L1Lookup::reach. See reach_index().
  std::vector<u64> reaches;
  /// Misses after an eviction. The key is (the allocation that missed, the one that evicted).
  std::map<Pair, u64> evictions;
  bool history_kept = true;  ///< False if the history overflowed: causes of misses are unknown.
  u64 out_of_frame = 0;      ///< Times that a lane was bound to no pixel of the frame.
  std::vector<OrderedLaunch> launches;
  L2Contents l2;  ///< L2 at the frame's end, if Replay::warm_l2 is set.
  CostLog costs;
  std::vector<Cells> cells;  ///< By allocation.
  std::vector<BinUse> bins;  ///< [allocation][BinUse::max_bins]
  Attribution attribution;

  Counters(const Replay& replay, std::vector<Stream> streams)
      : maps(replay.maps(), PixelMap(replay.map_size())),
        events(replay.events.list.size()),
        loops(replay.events.loops),
        reaches(std::size_t{replay.allocations()} * (replay.l1_depth() + 1)),
        launches(order_launches(replay.trace,
                                select_streams(replay.trace, std::move(streams), replay.is_warm_up),
                                replay.gpu, replay.options, replay.looseness)),
        costs(replay.speeds, replay.follows_frame) {
    u64 bursts = 0;
    for (const OrderedLaunch& launch : launches) bursts += launch.bursts;
    cells = lay_out_cells(replay.named, bursts);
    bins.resize(cells.size() * BinUse::max_bins);
  }

  u32 cell_count() const { return cells.back().first + cells.back().count; }

  void add(u32 pass, u32 site, u32 allocation, const Tally& tally) {
    accesses[{site, allocation}] += tally;
    passes[{pass, allocation}] += tally;
    parts[{pass, site, allocation}] += tally;
  }

  /// Adds one launch's iterations of one loop. `trips` is [loop][warp], for all loops.
  void add_loop(const Replay& replay, const OrderedLaunch& launch, u32 loop, const LoopTally& tally,
                const std::vector<Trips>& trips) {
    loops[loop].add_launch(
        launch, tally, loop < max_predicted_loops ? &trips[loop * launch.warps.size()] : nullptr,
        u64{replay.trace.sample.sms_in_use(replay.gpu.sms)} * launch.occupancy.blocks_per_sm,
        thread_count(replay.options.threads));
  }
};

/// The GPU simulator. A .cu file that includes dvrprof.hpp sets it, so that no other file has to
/// compile CUB.
inline namespace DVRPROF_DETAIL_MODE {
DVRPROF_DETAIL_SHARED inline Counters (*gpu_simulator)(const Replay&) = nullptr;
}

/// A callback for benchmarks. The GPU simulator calls it with the name of each stage that it has
/// launched.
DVRPROF_DETAIL_SHARED inline std::function<void(const char* stage)> stage_observer;

inline void note_stage(const char* stage) {
  if (stage_observer) stage_observer(stage);
}

/// The host simulator numbers the rounds of a window in 16 bits.
constexpr u64 max_window_rounds = 0xffff;

/// The most bursts in a window: Options::window_requests, or 2^20, and fewer if bursts are wide.
inline u32 window_bursts(const OrderedLaunch& launch, const Options& options) {
  // A window's memory grows with its records, so bursts with many records get smaller windows.
  const u64 thinning = std::max<u64>(1, launch.records / (4 * launch.bursts + 1));
  const u32 requests = options.window_requests != 0 ? options.window_requests : 1U << 20;
  return static_cast<u32>(divide_up(requests, thinning));
}

/// Calls replay_launch(launch, note_bursts) for each launch, which reports its progress with
/// note_bursts(count). end_run(pass) follows each run of consecutive launches of one pass.
template <class ReplayLaunch, class EndRun>
void for_each_launch(const std::vector<OrderedLaunch>& launches, const Options& options,
                     const ReplayLaunch& replay_launch, const EndRun& end_run) {
  u64 total = 0, done = 0;
  for (const OrderedLaunch& launch : launches) total += launch.bursts;
  const std::function<void(u64)> note_bursts = [&](u64 count) {
    done += count;
    if (options.progress && total != 0)
      options.progress("simulating", static_cast<double>(done) / static_cast<double>(total));
  };
  for (const OrderedLaunch& launch : launches) {
    replay_launch(launch, note_bursts);
    if (&launch == &launches.back() || (&launch)[1].pass != launch.pass) end_run(launch.pass);
  }
}

}  // namespace dvrprof::detail
