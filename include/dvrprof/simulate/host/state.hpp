// What the host simulator keeps from one step of a window to the next, and between windows.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "dvrprof/simulate/counters.hpp"
#include "dvrprof/simulate/host/history.hpp"
#include "dvrprof/simulate/host/l2.hpp"
#include "dvrprof/simulate/host/lane_sums.hpp"
#include "dvrprof/simulate/host/scopes.hpp"
#include "dvrprof/simulate/host/uses.hpp"
#include "dvrprof/trace/stream_io.hpp"

namespace dvrprof::detail {

/// A warp's amounts that depend on no cache, on their way to the maps.
struct UnpackedSums {
  UnpackedSums(SharedMaps& maps, u32 slots) : pixels(maps), sectors(slots) {}

  __attribute__((noinline)) void flush() {
    events.flush(pixels);
    warp_requests.flush(pixels);
    requests.flush(pixels);
    sectors.flush(pixels);
    executions.flush(pixels);
  }

  LanePixels pixels;
  WarpSums warp_requests;
  LaneSums<Per::request> requests{4};
  LaneSums<Per::sector> sectors;
  LaneSums<Per::execution> executions{1};
  EventSums events;
};

/// The same for its misses. They are counted later, so they follow the pixel events a second time.
struct MissSums {
  MissSums(SharedMaps& maps, u32 slots) : pixels(maps), misses(slots) {}

  void flush() { misses.flush(pixels); }

  LanePixels pixels;
  LaneSums<Per::miss> misses;
};

/// One warp, from the first segment of its stream to the last.
struct WarpReplay {
  WarpReplay(const Replay& replay, const HostStream& stream, SharedMaps& maps)
      : reader(replay.trace.host, stream),
        unpacked(maps, replay.allocations() <= 4 ? 4 : 16),
        missed(maps, replay.allocations() <= 4 ? 4 : 16) {}

  StreamReader reader;
  u32 slot = 0;  ///< As in OrderedWarp.
  UnpackedSums unpacked;
  MissSums missed;
  LaneScopes scopes;
  WarpClock clock{};
  MissClock miss_clock{};
  u64 serial_ticks = 0;
  std::vector<WatchedMiss>* watched = nullptr;
};

/// A record that reached L2, or a pixel event among those.
struct Miss {
  u32 lanes;
  union {
    u32 lookup;  ///< L2Queue::Ticket::index.
    u32 pixel;   ///< Of a pixel event.
  };
  u16 site, scope, allocation;
  u8 slice;        ///< L2Queue::Ticket::slice.
  u8 own : 4;      ///< See Outcome.
  u8 fetched : 4;  ///< L2Queue::Ticket::sectors.
  Kind kind;
  L1Result l1;
  bool follows_in_line;  ///< See MissClock.
  Batch batch;
  u32 burst, cell;
};

struct Sm {
  explicit Sm(L2Queue queue) : l2(std::move(queue)) {}

  /// Clears only the sets that the last launch used, since a frame may have thousands of launches.
  void empty_l1(u32 depth) {
    for (const u32 set : used_sets) std::fill_n(&l1[std::size_t{set} * depth], depth, Way{});
    used_sets.clear();
  }

  std::vector<Way> l1;
  std::vector<u32> used_sets;
  EvictionHistory history;

  // Of the current window.
  const Segment* segments = nullptr;
  u32 segment_count = 0;
  std::vector<Miss> misses;
  std::vector<u32> miss_ends;  ///< For each segment, the index after its last miss.
  L2Queue l2;
};

/// What the threads share.
struct HostReplay {
  HostReplay(const Replay& given, Counters& counters)
      : replay(given),
        ranges(map_addresses(given.tags, given.trace.has_local)),
        blocks(given.trace.code.facts()),
        block_ticks(ticks_of(given.trace.code, given.speeds.delays)),
        sites(given.site_traits()),
        textures(given.texture_traits()),
        tile_indices(given.tile_indices()),
        indexer{{given.width, given.height},
                tile_indices.data(),
                static_cast<u32>(tile_indices.size())},
        l2(given.l2()),
        maps{counters.maps},
        cells(counters.cells),
        history_size{max_history_entries(given.options.history_bytes)} {}

  const Replay& replay;
  std::vector<AddressRange> ranges;
  std::vector<BlockFacts> blocks;
  std::vector<BlockTicks> block_ticks;
  std::vector<SiteTraits> sites;
  std::vector<TextureTraits> textures;
  std::vector<u32> tile_indices;
  PixelIndexer indexer;
  CacheShape l1{}, l2;
  SharedMaps maps;
  const std::vector<Cells>& cells;
  UseCounter::Locks use_locks;
  HistorySize history_size;

  // Of the current launch.
  const OrderedLaunch* launch = nullptr;
  std::vector<std::unique_ptr<WarpReplay>> warps;
  std::vector<Trips> trips;
  std::vector<u64> serial_ticks;
};

/// Remembers the range of addresses that each site used last. It mostly uses the same one again.
class RangeFinder {
 public:
  struct Found : AddressRange {
    u64 size;

    bool holds(const Record& access) const { return access.payload - begin < size; }
  };

  explicit RangeFinder(const HostReplay& shared)
      : ranges_(shared.ranges), latest_(shared.replay.trace.sites.size()) {}

  const Found& of(const Record& access) {
    Found& latest = latest_[access.site()];
    if (!latest.holds(access)) latest = search(access.payload);
    return latest;
  }

 private:
  __attribute__((noinline)) Found search(u64 address) const {
    const AddressRange* const found =
        find_range(ranges_.data(), static_cast<u32>(ranges_.size()), address);
    return {*found, (found == &ranges_.back() ? ~0ULL : found[1].begin) - found->begin};
  }

  const std::vector<AddressRange>& ranges_;
  std::vector<Found> latest_;
};

}  // namespace dvrprof::detail
