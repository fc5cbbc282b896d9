// The host simulator's second walk: see prices.hpp. Each thread takes one whole warp at a time.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "dvrprof/detail/parallel.hpp"
#include "dvrprof/simulate/host/state.hpp"
#include "dvrprof/simulate/prices.hpp"

namespace dvrprof::detail {

class WarpSharer {
 public:
  /// `mutex` guards `unmapped`.
  WarpSharer(const HostReplay& shared, const Prices& prices, const PassPrices& pass,
             const Shares& layout, SharedMaps& maps, Shares::Unmapped& unmapped, std::mutex& mutex)
      : shared_(shared),
        prices_(prices),
        pass_(pass),
        layout_(layout),
        maps_(maps),
        result_(unmapped),
        mutex_(mutex),
        ranges_(shared),
        rows_(maps.maps.size()) {}

  void share(const HostStream& stream) {
    LanePixels pixels(maps_);
    LaneScopes scopes;
    run_vectorised([&] {
      StreamReader(shared_.replay.trace.host, stream)
          .read(stream.bursts, [&](const Record* run, u32 count) {
            if (run->is_access()) return add_burst(run, count, pixels, scopes);
            for (const Record* event = run; event != run + count; ++event) {
              const Kind kind = event->kind();
              if (kind == Kind::enter_scope || kind == Kind::leave_scope) scopes.apply(*event);
              if (kind == Kind::executed) add_execution(*event, scopes);
              if (kind == Kind::pixel)
                pixels.bind(event->lanes, shared_.indexer.index_of(event->payload),
                            [&] { flush(pixels); });
            }
          });
    });
    flush(pixels);
  }

 private:
  using Row = std::array<u64, warp_size + 1>;  ///< For each lane, and for what has no pixel.

  Row& row(u32 map) {
    if (!rows_[map]) rows_[map] = std::make_unique<OpenRow>();
    if (!std::exchange(rows_[map]->is_open, true)) open_.push_back(map);
    return rows_[map]->sums;
  }

  /// One allocation's bytes from L2 and from DRAM, for each lane. The sums have 32 bits, so that
  /// vector instructions add eight at once, and move to the rows before they can overflow.
  struct Traffic {
    /// A record adds less than 2^18, and a burst has at most 2^7 records.
    static constexpr u32 most_bursts = 1 << 7;

    u32 allocation = 0, bursts = 0;
    /// As a Row, and then padded so that no vector straddles two cache lines.
    alignas(32) std::array<u32, warp_size + vector_words> sums[2] = {};

    void add(u32 leaders, u32 from_l2, u32 from_dram) {
      detail::add_to_lanes(sums[0].data(), leaders, from_l2);
      detail::add_to_lanes(sums[1].data(), leaders, from_dram);
      if (leaders != 0) return;
      sums[0][warp_size] += from_l2;
      sums[1][warp_size] += from_dram;
    }
  };

  /// With room for a burst.
  Traffic& traffic_of(u32 allocation) {
    Traffic& traffic = traffic_[allocation % traffic_.size()];
    if (traffic.allocation != allocation || traffic.bursts == Traffic::most_bursts)
      write_out(traffic);
    traffic.allocation = allocation;
    ++traffic.bursts;
    return traffic;
  }

  void write_out(Traffic& traffic) {
    if (traffic.bursts == 0) return;
    for (u32 which = 0; which < 2; ++which) {
      Row& sums = row(layout_.of_traffic(traffic.allocation) + which);
      for (u32 i = 0; i <= warp_size; ++i) sums[i] += traffic.sums[which][i];
    }
    traffic = {};
  }

  void add_burst(const Record* run, u32 count, LanePixels& pixels, const LaneScopes& scopes) {
    pixels.update_leaders();
    const Kind kind = run->kind();
    const SitePrice site = pass_.sites[run->site()];
    const u32 first_allocation = ranges_.of(*run).allocation_for(kind);
    u64 price = 0;
    u32 lanes = 0;
    for (const Record *record = run, *const end = run + count; record != end;) {
      const RangeFinder::Found range = ranges_.of(*record);
      const u32 allocation = range.allocation_for(kind);
      const Cells cells = shared_.cells[allocation];
      Traffic& traffic = traffic_of(allocation);
      const AllocationPrice of_allocation = prices_.allocations[allocation];
      const ReadShare* const shares = prices_.read_shares.data();
      do {
        const Record own = *record++;
        const ReadShare share = is_load(kind) ? shares[cells.of(own, range)] : ReadShare{};
        price += price_of(own, site, of_allocation, share);
        lanes |= own.lanes;
        const u32 leaders = pixels.leaders_of(own.lanes), reads = own.repeats() + 1;
        const u32 sharers = std::max(1U, count_bits(leaders));
        traffic.add(leaders, share_of(reads * share.l2, sharers),
                    share_of(reads * share.dram, sharers));
      } while (record != end && range.holds(*record));
    }
    if (const u32 unbound = lanes & ~pixels.lanes_with_pixels(); unbound != 0 && is_load(kind))
      unmapped_.lanes[first_allocation] += u64{run->parts()} * count_bits(unbound);
    select(lanes);
    const u64 each = price / count_bits(lanes);
    add(site.map, each);
    add(prices_.allocations[first_allocation].map, each);
    add_to_frame(each, scopes.innermost(run->lanes));
  }

  void add_execution(const Record& event, const LaneScopes& scopes) {
    select(event.lanes);
    const u32 block = Execution::of(event).block;
    u64 all = 0;
    for (u32 i = pass_.first_lines[block]; i != pass_.first_lines[block + 1]; ++i) {
      const u64 each = pass_.lines[i].of(event) / count_bits(event.lanes);
      add(pass_.lines[i].map, each);
      all += each;
    }
    add_to_frame(all, scopes.innermost(event.lanes));
  }

  void add_to_frame(u64 each, u32 scope) {
    add(Shares::cost, each);
    add(prices_.scope_maps[scope], each);
    add(pass_.map, each);
  }

  /// For each of the selected lanes. It is added up first, while they stay the same.
  void add(u32 map, u64 each) {
    pending_[map] += each;
    pending_maps_ |= u64{1} << map;
  }

  void select(u32 lanes) {
    if (lanes == lanes_) return;
    const u64 of_warp = pending_[Shares::cost] * count_bits(lanes_);
    if (of_warp != 0) add_to_lanes(row(Shares::idle), ~lanes_, of_warp);
    for (u64 maps = std::exchange(pending_maps_, 0) & ~(u64{1} << Shares::no_map); maps != 0;
         maps &= maps - 1) {
      const auto map = static_cast<u32>(__builtin_ctzll(maps));
      add_to_lanes(row(map), lanes_, std::exchange(pending_[map], 0));
    }
    lanes_ = lanes;
  }

  static void add_to_lanes(Row& sums, u32 lanes, u64 amount) {
    static constexpr auto bits = [] {
      std::array<u64, warp_size> all{};
      for (u32 lane = 0; lane < warp_size; ++lane) all[lane] = u64{1} << lane;
      return all;
    }();
    for (u32 lane = 0; lane < warp_size; ++lane)
      sums[lane] += (bits[lane] & lanes) == 0 ? 0 : amount;
  }

  __attribute__((noinline)) void flush(LanePixels& pixels) {
    select(0);
    for (Traffic& traffic : traffic_) write_out(traffic);
    if (open_.empty()) return;
    pixels.update_leaders();
    const u32 bound = pixels.lanes_with_pixels();
    pixels.for_each_pixel(bound, [&](u32 lane, u32 pixel, PixelMap* maps) {
      for (const u32 map : open_) maps[map].add(pixel, rows_[map]->sums[lane]);
    });
    const auto last = static_cast<u32>(maps_.maps[0].size() - 1);
    const std::scoped_lock lock(maps_.lock_of(last), mutex_);
    for (const u32 map : open_) {
      const Row& sums = rows_[map]->sums;
      u64 unbound = sums[warp_size];
      for_each_lane(~bound, [&](u32 lane) { unbound += sums[lane]; });
      maps_.maps[map].add(last, unbound);
      if (map == Shares::cost) {
        result_.price += unbound;
        result_.of_price += std::accumulate(sums.begin(), sums.end(), u64{0});
      }
      *rows_[map] = {};
    }
    open_.clear();
    for (const auto& [allocation, lanes] : std::exchange(unmapped_.lanes, {}))
      result_.lanes[allocation] += lanes;
  }

  struct OpenRow {
    alignas(32) Row sums{};
    bool is_open = false;
  };

  std::array<Traffic, 16> traffic_{};
  const HostReplay& shared_;
  const Prices& prices_;
  const PassPrices& pass_;
  const Shares& layout_;
  SharedMaps& maps_;
  Shares::Unmapped &result_, unmapped_;
  std::mutex& mutex_;
  RangeFinder ranges_;
  std::vector<std::unique_ptr<OpenRow>> rows_;  ///< By map.
  std::vector<u32> open_;
  u32 lanes_ = 0;
  std::array<u64, Shares::no_map + 1> pending_{};
  u64 pending_maps_ = 0;
};

inline void share_on_host(const HostReplay& shared, Counters& counters, u32 threads) {
  const Prices prices(shared.replay, counters);
  SharedMaps maps{counters.shares.maps};
  std::mutex mutex;
  for_each_pass_run(counters.launches, [&](const OrderedLaunch* first, const OrderedLaunch* end) {
    const PassPrices pass = prices.of_pass(first->pass);
    std::vector<const HostStream*> streams;
    u64 records = 0;
    for (const OrderedLaunch* launch = first; launch != end; ++launch) {
      for (const OrderedWarp& warp : launch->warps) streams.push_back(warp.stream.host);
      records += launch->records;
    }
    // Starting threads costs more than a small pass does.
    parallel_workers(records < 16384 ? 1 : threads, streams.size(), [&] {
      return
          [&, sharer = std::make_unique<WarpSharer>(shared, prices, pass, counters.shares, maps,
                                                    counters.shares.unmapped[first->pass],
                                                    mutex)](u64 i) { sharer->share(*streams[i]); };
    });
  });
}

}  // namespace dvrprof::detail
