// What the CPU simulator keeps from one step of a window to the next, and between windows.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "dvrprof/simulate/host/history.hpp"
#include "dvrprof/simulate/host/l2.hpp"
#include "dvrprof/simulate/host/pixels.hpp"
#include "dvrprof/simulate/host/scopes.hpp"
#include "dvrprof/trace/stream_io.hpp"

namespace dvrprof::detail {

/// Lives from a stream's first segment to its last.
struct WarpReplay {
  WarpReplay(const Replay& replay, const HostStream& stream, SharedMaps& maps)
      : reader(replay.trace.host, stream),
        request_pixels(maps, replay.allocations() < 4 && !replay.named.has_textures() ? 4 : 16),
        miss_pixels(maps, replay.allocations() < 4 ? 8 : 32) {}

  StreamReader reader;
  LaneScopes scopes;
  u32 burst_scope = 0;
  u32 burst_leaders = 0;  ///< Those that have counted the burst's requests.
  LanePixels request_pixels;
  LanePixels miss_pixels;  ///< Follows the same events, later.
};

/// A record that reached L2. A pixel event is kept among them, with its pixel as `lookup`.
struct Miss {
  u32 lanes;
  u32 lookup;  ///< With `slice`, its L2Queue::Ticket.
  u16 site, scope, allocation;
  u8 slice;
  u8 own : 4, fetched : 4;  ///< Its sector, and L2Queue::Ticket::sectors.
  Kind kind;
  L1Result l1;
};

struct Sm {
  explicit Sm(L2Queue queue) : l2(std::move(queue)) {}

  std::vector<Way> l1;
  EvictionHistory history;

  // Of the window.
  const Segment* segments = nullptr;
  u32 segment_count = 0;
  std::vector<Miss> misses;
  std::vector<u32> miss_ends;  ///< By segment.
  L2Queue l2;
};

/// What the threads share.
struct HostReplay {
  HostReplay(const Replay& given, Counters& counters)
      : replay(given),
        ranges(map_addresses(given.tags)),
        tile_places(given.tile_places()),
        places{
            {given.width, given.height}, tile_places.data(), static_cast<u32>(tile_places.size())},
        l2(given.l2()),
        maps{counters.planes},
        history_budget{given.options.history_bytes} {}

  const Replay& replay;
  std::vector<AddressRange> ranges;
  std::vector<u32> tile_places;
  Places places;
  CacheShape l1{}, l2;
  SharedMaps maps;
  HistoryBudget history_budget;

  const OrderedLaunch* launch = nullptr;
  // Of that launch.
  std::vector<std::unique_ptr<WarpReplay>> warps;
  std::vector<Trips> trips;
};

}  // namespace dvrprof::detail
