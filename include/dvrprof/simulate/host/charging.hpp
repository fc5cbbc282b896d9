// The host simulator's second walk: see prices.hpp. Each thread takes one whole warp at a
// time. It also fills the maps that depend on no cache.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <utility>
#include <vector>

#include "dvrprof/detail/parallel.hpp"
#include "dvrprof/simulate/host/load_log.hpp"
#include "dvrprof/simulate/host/plans.hpp"
#include "dvrprof/simulate/host/warp_maps.hpp"
#include "dvrprof/simulate/prices.hpp"

namespace dvrprof::detail {

/// The prices and tables that all threads read during the second walk of one pass.
struct HostPrices {
  const PassPrices& pass;
  const ReadTraffic* read_traffic;  ///< By cell, for the run that is being walked.
  const u32* scope_maps;
};

/// Adds up the ReadTraffic of the loads of each AccessPrice.
class TrafficSummer {
 public:
  TrafficSummer(const HostReplay& shared, const HostPrices& prices)
      : totals(prices.pass.accesses.size()), shared_(shared), prices_(prices) {}

  void walk(const HostStream& stream) {
    StreamReader(shared_.replay.trace.host, stream)
        .read(stream.bursts, [&](const Record* record, u32 count) {
          if (!is_load(record->kind())) return;
          for (const Record* const end = record + count; record != end;) {
            const Plan& plan = plans_.find(*record, 0, [&](Plan& old) { make_plan(*record, old); });
            u32 l2 = 0, dram = 0;  // 32 bits are enough for one burst's traffic
            do {
              const TrafficTotal own =
                  TrafficTotal::of(*record, prices_.read_traffic[plan.cells.of(*record)]);
              l2 += static_cast<u32>(own.l2);
              dram += static_cast<u32>(own.dram);
              ++record;
            } while (record != end && plan.holds(*record));
            totals[plan.index].l2 += l2;
            totals[plan.index].dram += dram;
          }
        });
  }

  std::vector<TrafficTotal> totals;

 private:
  struct Plan : SitePlan {
    u32 index = 0;
  };

  __attribute__((noinline)) void make_plan(const Record& access, Plan& plan) const {
    const SitePlan base(shared_, access, 0);
    plan = {base, prices_.pass.table().index_of(access.site(), base.allocation)};
  }

  const HostReplay& shared_;
  const HostPrices& prices_;
  PlanTable<Plan> plans_;
};

/// One thread's visitor of the second walk.
class WarpCharger : public EventVisitor {
 public:
  WarpCharger(HostReplay& shared, const HostPrices& prices, const Attribution& attribution,
              std::vector<PixelMap>& weights)
      : unmapped(unmapped_layout(shared.replay).size()),
        shared_(shared),
        prices_(prices),
        pass_(prices.pass),
        unmapped_{unmapped_layout(shared.replay), unmapped.data()},
        pixels_(shared.maps),
        counts_(shared, pixels_),
        sums_(attribution, weights, shared.maps) {}

  void walk(const HostStream& stream) {
    pixels_.unbind_all();
    StreamWalker walker(shared_.replay.trace.host, stream, shared_.indexer);
    walker_ = &walker;
    run_vectorised([&] { walker.walk(stream.bursts, *this); });
    walker_ = nullptr;
    if (has_sums_) flush();
  }

  void on_binding(const Record& event, u32 pixel) {
    pixels_.bind(event.lanes, pixel, [&] {
      if (has_sums_) flush();
    });
  }

  /// The price of each allocation's part of a burst is divided among all the burst's lanes.
  void on_burst(const Record* records, u32 count, Kind kind, u32 scope) {
    open_sums();
    const Record* const end = records + count;
    Plan& plan = plans_.find(*records, scope, [&](Plan& old) { make_plan(*records, scope, old); });
    u64 price = plan.price.of_requests(*records);
    u32 lanes = 0;
    const Record* const next = add_records(records, end, kind, plan, price, lanes);
    if (__builtin_expect(next != end, 0)) add_other_ranges(next, end, *records, plan, price, lanes);
    if (is_load(kind)) {
      counts_.add_requests(*records, side_of(kind), lanes);
      unmapped_.add_load(*records, plan.allocation, unbound_in(lanes), PlainAdd{});
      digest += digest_of((records->payload + plan.shift) >> sector_shift, records->lanes,
                          walker_->pixel_of(records->lanes), shared_.indexer.frame);
    }
    select(lanes);
    const u32 slot = Plans::slot_of(*records);
    waiting_plans_[slot / 32] |= 1U << slot % 32;
    plan.waiting += price_per_lane(price, lanes);
  }

  void on_counted_event(const Record& event) {
    open_sums();
    counts_.add_counted_event(event);
    unmapped_.add_event(event, unbound_in(event.lanes), PlainAdd{});
  }

  void on_execution(const Record& event, u32 scope) {
    open_sums();
    counts_.add_execution(event);
    unmapped_.add_event(event, unbound_in(event.lanes), PlainAdd{});
    select(event.lanes);
    const u32 block = Execution::of(event).block;
    u64 all = 0;
    // Copy the event and the loop's end: stores to the sums might alias them and force reloads.
    const Record own = event;
    const LinePrice* const end = pass_.lines.data() + pass_.first_lines[block + 1];
    for (const LinePrice* line = pass_.lines.data() + pass_.first_lines[block]; line != end;
         ++line) {
      const u64 each = price_per_lane(line->of(own), own.lanes);
      sums_.add_time(line->map, each);
      all += each;
    }
    add_to_frame(all, scope);
  }

  std::vector<u64> unmapped;  ///< See UnmappedLayout.
  u64 digest = 0;

 private:
  struct Plan : SitePlan {
    AccessPrice price{};
    LoadLog* log = nullptr;
    u64 waiting = 0;  ///< The price per selected lane that is still to be added to `sums_`.
  };
  using Plans = PlanTable<Plan>;

  /// Call it before adding to any sum. Pixels change only after a flush(), so the leaders that are
  /// chosen here stay valid until the next one.
  void open_sums() {
    if (__builtin_expect(has_sums_, 1)) return;
    has_sums_ = true;
    pixels_.update_leaders();
  }

  __attribute__((noinline)) void make_plan(const Record& access, u32 scope, Plan& plan) {
    if (plan.waiting != 0) add_waiting(plan);
    const SitePlan base(shared_, access, scope);
    plan = {base, pass_.accesses[pass_.table().index_of(access.site(), base.allocation)],
            &logs_[base.allocation % logs_.size()]};
  }

  u32 unbound_in(u32 lanes) const { return lanes & ~pixels_.lanes_with_pixels(); }

  /// Charges the rest of a burst that leaves the range of its `head`. A record of the head's
  /// allocation adds to `price`, and any other is charged at once. On return, `plan` is the head's
  /// plan again.
  __attribute__((noinline)) void add_other_ranges(const Record* record, const Record* end,
                                                  const Record& head, Plan& plan, u64& price,
                                                  u32& lanes) {
    const u32 scope = plan.scope(), allocation = plan.allocation;
    for (const Record* rest = record; rest != end; ++rest) lanes |= rest->lanes;
    select(lanes);
    for (; record != end; ++record) {
      // A site has one slot in the PlanTable for all its ranges, so its plan is replaced in place.
      if (!plan.holds(*record)) make_plan(*record, scope, plan);
      u64 own = 0;
      add_records(record, record + 1, head.kind(), plan, own, lanes);
      if (plan.allocation == allocation) {
        price += own;
      } else {
        plan.waiting += price_per_lane(own, lanes);
      }
    }
    if (!plan.holds(head)) make_plan(head, scope, plan);
  }

  /// Adds records to the burst's `price` and `lanes` while they lie in the plan's range of
  /// addresses, and logs those that are loads. Returns the first record that it did not take.
  const Record* add_records(const Record* record, const Record* end, Kind kind, const Plan& plan,
                            u64& price, u32& lanes) {
    if (!is_load(kind)) {
      do {
        price += plan.price.of_sectors(*record, {});
        lanes |= record->lanes;
        ++record;
      } while (record != end && plan.holds(*record));
      return record;
    }
    LoadLog& log = *plan.log;
    if (!log.has_room_for(plan.allocation)) {
      if (log.size != 0) drain(log);
      log.allocation = plan.allocation;
    }
    const ReadTraffic* const by_cell = prices_.read_traffic;
    std::size_t size = log.size;
    do {
      const Record own = *record++;
      const ReadTraffic traffic = by_cell[plan.cells.of(own)];
      price += plan.price.of_sectors(own, traffic);
      lanes |= own.lanes;
      log.set(size++, own, traffic);
    } while (record != end && plan.holds(*record));
    log.size = static_cast<u32>(size);
    return record;
  }

  __attribute__((noinline)) void drain(LoadLog& log) {
    run_vectorised([&] { log.drain(pixels_, counts_.sectors(), sums_); });
  }

  void select(u32 lanes) {
    if (__builtin_expect(lanes != sums_.selected(), 0)) select_others(lanes);
  }

  __attribute__((noinline)) void select_others(u32 lanes) {
    run_vectorised([&] {
      for (u32 word = 0; word < waiting_plans_.size(); ++word) {
        for_each_lane(std::exchange(waiting_plans_[word], 0),
                      [&](u32 bit) { add_waiting(plans_[32 * word + bit]); });
      }
      sums_.select(lanes);
    });
  }

  void add_waiting(Plan& plan) {
    const u64 each = std::exchange(plan.waiting, 0);
    sums_.add_time(plan.price.line_map, each);
    sums_.add_time(plan.price.buffer_map, each);
    add_to_frame(each, plan.scope());
  }

  void add_to_frame(u64 each, u32 scope) {
    sums_.add_time(Attribution::cost, each);
    sums_.add_time(prices_.scope_maps[scope], each);
  }

  __attribute__((noinline)) void flush() {
    has_sums_ = false;
    select(0);
    for (LoadLog& log : logs_) {
      if (log.size != 0) drain(log);
    }
    counts_.flush();
    sums_.flush(pixels_);
  }

  HostReplay& shared_;
  const HostPrices& prices_;
  const PassPrices& pass_;
  UnmappedCounts unmapped_;
  const StreamWalker* walker_ = nullptr;
  LanePixels pixels_;
  WarpMaps counts_;
  WeightSums sums_;
  bool has_sums_ = false;  ///< Whether flush() may have anything to do.
  std::array<u32, Plans::slots / 32>
      waiting_plans_{};  ///< A bit for each plan that has a `waiting`.
  Plans plans_;
  std::array<LoadLog, 16> logs_;
};

/// The walker of Prices::attribute_all().
class HostWalker {
 public:
  HostWalker(HostReplay& shared, Counters& counters, const Prices& prices, u32 threads)
      : shared_(shared),
        attribution_(counters.attribution),
        scope_maps_(prices.scope_maps.data()),
        threads_(threads),
        read_traffic_(counters.cell_count()) {}

  std::vector<TrafficTotal> sum_traffic(const PassPrices& pass,
                                        const std::vector<LaunchRun>& runs) {
    const HostPrices prices{pass, read_traffic_.data(), scope_maps_};
    std::vector<TrafficTotal> totals(pass.accesses.size());
    for (const TrafficSummer& summer : walk<TrafficSummer>(runs, prices)) {
      for (std::size_t i = 0; i < totals.size(); ++i) {
        totals[i].l2 += summer.totals[i].l2;
        totals[i].dram += summer.totals[i].dram;
      }
    }
    return totals;
  }

  std::vector<u64> charge(const PassPrices& pass, const std::vector<LaunchRun>& runs) {
    weights_.assign(attribution_.maps.size(), PixelMap(shared_.replay.map_size() + 1));
    const HostPrices prices{pass, read_traffic_.data(), scope_maps_};
    std::vector<u64> counts(unmapped_layout(shared_.replay).size());
    for (const WarpCharger& charger : walk<WarpCharger>(runs, prices, attribution_, weights_)) {
      for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += charger.unmapped[i];
      attribution_.digest += charger.digest;
    }
    return counts;
  }

  ScaledMaps scale(const std::vector<double>& totals) {
    const PixelMap& cost = weights_[Attribution::cost];
    ScaledMaps scaled{std::vector<PixelMap>(weights_.size(), PixelMap(cost.size())),
                      std::vector<u64>(weights_.size()), cost[cost.size() - 1]};
    for (u32 map = 0; map < weights_.size(); ++map)
      MapPages::for_each_nonzero(
          weights_[map], [&](u64 /*element*/, u64 weight) { scaled.weights[map] += weight; });
    const auto scaler_of = [&](u32 map) {
      return Scaler(totals[map], scaled.weights[Attribution::whole_of(map)], 0);
    };
    const std::array<u32, 4> groups = attribution_.part_groups();
    for (u32 i = 0; i + 1 < groups.size(); ++i)
      divide_among(groups[i], groups[i + 1], scaler_of(Attribution::cost), scaled);
    for (u32 map = 0; map < weights_.size(); ++map) {
      Scaler scaler = scaler_of(map);
      if (totals[map] != 0) {
        MapPages::for_each_nonzero(weights_[map], [&](u64 element, u64 weight) {
          scaled.maps[map].set(element, scaler.take(weight));
        });
      }
      weights_[map] = {};
    }
    return scaled;
  }

 private:
  /// Divides the map of time among the maps from `first` up to `end`.
  void divide_among(u32 first, u32 end, const Scaler& whole, ScaledMaps& scaled) const {
    std::vector<u32> maps;
    for (u32 map = first; map != end; ++map) {
      if (scaled.weights[map] != 0) maps.push_back(map);
    }
    if (maps.empty()) return;
    Apportioner parts(whole, static_cast<u32>(maps.size()), [](u32 /*part*/) { return u64{0}; });
    u64 page = 0;
    MapPages::for_each_nonzero(weights_[Attribution::cost], [&](u64 element, u64 weight) {
      if (std::exchange(page, element / PixelMap::page_pixels) != element / PixelMap::page_pixels)
        parts = parts.for_next_page();
      parts.divide(
          weight, [&](u32 part) { return weights_[maps[part]][element]; },
          [&](u32 part, u64 amount) { scaled.maps[maps[part]].set(element, amount); });
    });
  }

  /// Walks the runs' warps in parallel, with one Worker for each thread. Returns the Workers.
  template <class Worker, class... Arguments>
  std::deque<Worker> walk(const std::vector<LaunchRun>& runs, Arguments&... arguments) {
    std::deque<Worker> workers;
    for (const LaunchRun& run : runs) {
      for (const CellTraffic& listed : shared_.uses.traffic_of(run.number))
        read_traffic_[listed.cell] = listed.traffic;
      std::vector<const HostStream*> streams;
      u64 records = 0;
      for (const OrderedLaunch* launch = run.first; launch != run.end; ++launch) {
        for (const OrderedWarp& warp : launch->warps) streams.push_back(warp.stream.host);
        records += launch->records;
      }
      // Neighbouring warps share pages of the maps, so a thread takes several. Otherwise two
      // would wait for the same lock.
      const u64 chunk = std::clamp<u64>(streams.size() / (u64{64} * threads_), 1, 256);
      // A small run is walked on one thread, since starting more would take longer.
      const u32 threads = records < 16384 ? 1 : threads_;
      while (workers.size() < threads) workers.emplace_back(shared_, arguments...);
      std::atomic<u32> next{0};
      parallel_workers(threads, divide_up(streams.size(), chunk), [&] {
        return [&, worker = &workers[next++]](u64 index) {
          const u64 last = std::min<u64>((index + 1) * chunk, streams.size());
          for (u64 i = index * chunk; i != last; ++i) worker->walk(*streams[i]);
        };
      });
    }
    return workers;
  }

  HostReplay& shared_;
  Attribution& attribution_;
  const u32* scope_maps_;
  u32 threads_;
  ZeroedArray<ReadTraffic> read_traffic_;
  std::vector<PixelMap> weights_;  ///< The latest pass's weights, numbered as ScaledMaps::maps.
};

inline void attribute_on_host(HostReplay& shared, Counters& counters, u32 threads) {
  Prices prices(shared.replay, counters);
  HostWalker walker(shared, counters, prices, threads);
  prices.attribute_all(walker);
}

}  // namespace dvrprof::detail
