// The GPU simulator's second walk, which charges traffic and time to the pixels: see prices.hpp.
#pragma once

#include <optional>
#include <vector>

#include "dvrprof/simulate/cuda/counters.cuh"
#include "dvrprof/simulate/cuda/gather.cuh"
#include "dvrprof/simulate/prices.hpp"

namespace dvrprof::detail::gpu_sim {

struct ChargeJob {
  const ReadTraffic* traffic;  ///< By cell, for the run that is being walked.
  const u32* scope_maps;       ///< By site id.
  AccessPrices accesses;
  const u32* first_lines;  ///< This and `lines` are as in PassPrices.
  const LinePrice* lines;
  DeviceMaps weights;
  u32 first_traffic_map;
  u32 unbound;  ///< The index of the maps' extra element, for work with no pixel.
  UnmappedCounts unmapped;
  u64* digest;

  __device__ void add(u32 map, u32 pixel, u64 weight) const {
    weights.add(map, pixel == no_pixel ? unbound : pixel, weight);
  }
};

static __global__ void set_traffic(const CellTraffic* list, u64 count, ReadTraffic* by_cell) {
  const u64 i = thread_index();
  if (i < count) by_cell[list[i].cell] = list[i].traffic;
}

/// A warp for each piece. It computes what needs no prices: the maps of traffic, the TrafficTotal
/// of each AccessPrice, the digest, and the counts of work with no pixel.
static __global__ void charge_traffic(DeviceTables tables, DeviceWindow window, ChargeJob job,
                                      TrafficTotal* totals) {
  BlockSums<512>::run([&](const auto& add) {
    // A sum has the weight from L2 in its low half, and that from DRAM in its high half.
    PixelSums<u64, 16> sums;
    const auto writer = [&](u32 pixel) {
      return [&job, pixel](u32 allocation, u64 both) {
        job.add(job.first_traffic_map + 2 * allocation, pixel, static_cast<u32>(both));
        job.add(job.first_traffic_map + 2 * allocation + 1, pixel, both >> 32);
      };
    };
    u64 digest = 0;
    const auto visit = [&](const Step& step, const WarpPixels& pixels) {
      const Record& record = step.record;
      const u32 lowest_pixel = from_lane(pixels.own, lowest_lane(record.lanes));
      const u32 leaders = pixels.leaders_of(record.lanes);
      // If no lane has a pixel, the lowest lane charges all the traffic to the element `unbound`.
      const u32 charged = leaders != 0 ? leaders : record.lanes & (0 - record.lanes);
      u64 each = 0;
      u32 allocation = 0;
      job.unmapped.add_event(record, record.lanes & pixels.unbound, add);
      if (step.is_load()) {
        const Access access = window.accesses[step.index];
        allocation = access.outcome.allocation;
        const TrafficTotal own = TrafficTotal::of(record, job.traffic[window.cells[step.index]]);
        TrafficTotal& total = totals[job.accesses.index_of(record.site(), allocation)];
        add(total.l2, own.l2);
        add(total.dram, own.dram);
        each = equal_part(static_cast<u32>(own.l2), count_bits(charged)) |
               u64{equal_part(static_cast<u32>(own.dram), count_bits(charged))} << 32;
        if (record.starts_burst()) {
          digest += digest_of(access.sector, record.lanes, lowest_pixel, tables.indexer.frame);
          job.unmapped.add_load(record, allocation,
                                window.bursts[step.burst].lanes & pixels.unbound, add);
        }
      }
      sums.offer(each != 0 ? charged : 0, allocation, each, writer(pixels.own));
    };
    walk_piece(tables, window, visit, [&](u32 pixel) { sums.flush(writer(pixel)); });
    digest = warp_sum(digest);
    if (lane_index() == 0) add(*job.digest, digest);
  });
}

/// A price that each of `lanes` pays, and the slots of the line, buffer and scope that it is
/// charged to: see slot_of_map().
struct alignas(16) Charge {
  u64 each;
  u32 lanes;
  u8 line_map, buffer_map, scope_map;
};

/// The slot in charge_time()'s sums for the map of a part. Those with no map share a spare one.
DVRPROF_DETAIL_DEVICE u8 slot_of_map(u32 map) {
  return static_cast<u8>(::min(map, Attribution::max_time_maps));
}

/// A thread for each burst. The price of each allocation's part of a burst is divided among all the
/// burst's lanes. Its first record is charged for all records of that record's allocation.
static __global__ void price_bursts(DeviceWindow window, ChargeJob job, Charge* charges) {
  if (thread_index() >= window.burst_count) return;
  const Burst burst = window.bursts[thread_index()];
  const Record head = window.records[burst.first];
  const auto scope_map = slot_of_map(job.scope_maps[window.scopes[burst.first]]);
  const auto price_of = [&](u32 i) {
    return job.accesses
        .prices[job.accesses.index_of(head.site(), window.accesses[i].outcome.allocation)];
  };
  const auto charge = [&](const AccessPrice& price, u64 amount) {
    return Charge{price_per_lane(amount, burst.lanes), burst.lanes, slot_of_map(price.line_map),
                  slot_of_map(price.buffer_map), scope_map};
  };
  const AccessPrice price = price_of(burst.first);
  const u32 allocation = window.accesses[burst.first].outcome.allocation;
  u64 sum = price.of_requests(head);
  for (u32 i = burst.first; i != burst.end; ++i) {
    const Record record = window.records[i];
    const ReadTraffic traffic = is_load(head.kind()) ? job.traffic[window.cells[i]] : ReadTraffic{};
    if (window.accesses[i].outcome.allocation == allocation) {
      sum += price.of_sectors(record, traffic);
      charges[i] = {};
    } else {
      const AccessPrice other = price_of(i);
      charges[i] = charge(other, other.of_sectors(record, traffic));
    }
  }
  charges[burst.first] = charge(price, sum);
}

/// A warp for each piece. `charges` is by record, from price_bursts().
static __global__ void charge_time(DeviceTables tables, DeviceWindow window, ChargeJob job,
                                   const Charge* charges) {
  constexpr u32 no_map = Attribution::max_time_maps;
  PixelSums<u64, no_map + 1> sums;
  u64 cost = 0, idle = 0;
  const auto visit = [&](const Step& step, const WarpPixels& /*pixels*/) {
    const Record& record = step.record;
    Charge own = record.lanes != 0 && record.is_access() ? charges[step.index] : Charge{};
    u32 line = 0, end = 0;
    if (record.kind() == Kind::executed) {
      line = job.first_lines[Execution::of(record).block];
      end = job.first_lines[Execution::of(record).block + 1];
      own = {0, record.lanes, no_map, no_map,
             slot_of_map(job.scope_maps[window.scopes[step.index]])};
    }
    for (; ballot(line < end) != 0; ++line) {
      Charge part{};
      if (line < end && job.lines[line].map != Attribution::no_map)
        part = {0, record.lanes, slot_of_map(job.lines[line].map), 0, 0};
      if (line < end) part.each = price_per_lane(job.lines[line].of(record), record.lanes);
      own.each += part.each;
      offer_to_lanes(part.lanes, part,
                     [&](const Charge& charge) { sums.add(charge.line_map, charge.each); });
    }
    // Each lane is idle for the whole price of every charge, less those in which it is active.
    idle += warp_sum(own.each * count_bits(own.lanes));
    offer_to_lanes(own.lanes, own, [&](const Charge& charge) {
      cost += charge.each;
      idle -= charge.each * count_bits(charge.lanes);
      sums.add(charge.line_map, charge.each);
      sums.add(charge.buffer_map, charge.each);
      sums.add(charge.scope_map, charge.each);
    });
  };
  walk_piece(tables, window, visit, [&](u32 pixel) {
    job.add(Attribution::cost, pixel, cost);
    job.add(Attribution::idle, pixel, idle);
    cost = idle = 0;
    sums.flush([&](u32 map, u64 weight) { job.add(map, pixel, map == no_map ? 0 : weight); });
  });
}

/// The walker of Prices::attribute_all().
class DeviceWalker {
 public:
  DeviceWalker(const Replay& replay, const DeviceTables& tables, Attribution& attribution,
               const Prices& prices, const RunTraffic& traffic, WindowGatherer& gatherer)
      : replay_(replay),
        tables_(tables),
        attribution_(attribution),
        traffic_(traffic),
        gatherer_(gatherer) {
    job_.traffic = traffic.by_cell;
    job_.scope_maps = space_.upload(prices.scope_maps);
    job_.first_traffic_map = attribution.of_traffic(0);
    job_.unbound = static_cast<u32>(replay.map_size());
  }

  std::vector<TrafficTotal> sum_traffic(const PassPrices& pass,
                                        const std::vector<LaunchRun>& runs) {
    pass_memory_.emplace(space_);
    const UnmappedLayout layout = unmapped_layout(replay_);
    job_.accesses = {space_.upload(pass.first_accesses), space_.upload(pass.accesses)};
    job_.unmapped = {layout, space_.zeroed<u64>(layout.size())};
    job_.digest = space_.zeroed<u64>(1);
    TrafficTotal* const totals = space_.zeroed<TrafficTotal>(pass.accesses.size());
    job_.weights = DeviceMaps::zeroed(attribution_.maps.size(), replay_.map_size() + 1, space_);
    for_each_window_of(runs, [&](const DeviceWindow& window) {
      run_kernel(charge_traffic, u64{window.piece_count} * warp_size, tables_, window, job_,
                 totals);
      note_stage("maps of traffic");
    });
    return download(totals, pass.accesses.size());
  }

  std::vector<u64> charge(const PassPrices& pass, const std::vector<LaunchRun>& runs) {
    job_.accesses.prices = space_.upload(pass.accesses);
    job_.first_lines = space_.upload(pass.first_lines);
    job_.lines = space_.upload(pass.lines);
    for_each_window_of(runs, [&](const DeviceWindow& window) {
      Charge* const charges = gatherer_.space.take<Charge>(window.record_count);
      run_kernel(price_bursts, window.burst_count, window, job_, charges);
      run_kernel(charge_time, u64{window.piece_count} * warp_size, tables_, window, job_, charges);
      note_stage("maps of time");
    });
    attribution_.digest += download(job_.digest, 1)[0];
    return download(job_.unmapped.counts, job_.unmapped.layout.size());
  }

  ScaledMaps scale(const std::vector<double>& totals) {
    return scale_on_gpu(job_.weights, attribution_, totals, thread_count(replay_.options.threads),
                        space_);
  }

 private:
  template <class Visit>
  void for_each_window_of(const std::vector<LaunchRun>& runs, const Visit& visit) {
    for (const LaunchRun& run : runs) {
      if (!traffic_.lists.empty()) {
        const Workspace::Scope scope(space_);
        const std::vector<CellTraffic>& list = traffic_.lists[run.number];
        run_kernel(set_traffic, list.size(), space_.upload(list), u64{list.size()},
                   traffic_.by_cell);
      }
      for (const OrderedLaunch* launch = run.first; launch != run.end; ++launch) {
        gatherer_.for_each_window(*launch, nullptr, {}, [&] {
          gatherer_.side.join();
          visit(gatherer_.window);
        });
      }
    }
  }

  const Replay& replay_;
  const DeviceTables& tables_;
  Attribution& attribution_;
  const RunTraffic& traffic_;
  WindowGatherer& gatherer_;
  Workspace space_;
  std::optional<Workspace::Scope> pass_memory_;  ///< Frees a pass's device memory at the next pass.
  ChargeJob job_{};
};

}  // namespace dvrprof::detail::gpu_sim
