// Replays a trace on the GPU, window by window: gather, L1, history, L2, attribution. Then it
// shares the time and the traffic out.
#pragma once

#include <algorithm>

#include "dvrprof/simulate/cuda/counters.cuh"
#include "dvrprof/simulate/cuda/history.cuh"
#include "dvrprof/simulate/cuda/loops.cuh"
#include "dvrprof/simulate/cuda/sharing.cuh"

namespace dvrprof::detail {

/// Calls visit(partition, level) for each L2 lookup that record i causes.
template <class Visit>
__device__ void for_each_l2_lookup(const DeviceWindow& window, u32 i, u32 partitions,
                                   const Visit& visit) {
  const Record record = window.records[i];
  if (!record.is_access() || !reaches_l2(record.kind(), window.outcomes[i].l1_hit())) return;
  const u32 near = window.outcomes[i].near;
  const u32 home = home_partition(window.sectors[i], partitions);
  visit(near, in_near_l2);
  if (home != near) visit(home, in_home_l2);
}

static __global__ void count_l2_lookups(DeviceWindow window, u32 partitions, u32* counts) {
  const auto i = static_cast<u32>(thread_index());
  if (i >= window.record_count) return;
  u32 count = 0;
  for_each_l2_lookup(window, i, partitions, [&](u32, Level) { ++count; });
  counts[i] = count;
}

static __global__ void list_l2_lookups(DeviceWindow window, const u32* offsets, Lookups l2,
                                       u32 fetch_sectors) {
  const auto i = static_cast<u32>(thread_index());
  if (i >= window.record_count || offsets[i] == offsets[i + 1]) return;
  const u32 set = l2.shape.set_of(window.sectors[i]);
  // The next segment begins with a burst or an event, so the search ends within this one.
  Fetch fetch(window.records[i].kind(), window.sectors[i], fetch_sectors);
  for (u32 k = i + 1;
       fetch.has_extra() && k != window.record_count && window.records[k].continues_burst(); ++k) {
    fetch.leave_to(window.sectors[k]);
  }
  window.outcomes[i].fetched = fetch.sectors();
  u32 out = offsets[i];
  for_each_l2_lookup(window, i, l2.shape.units, [&](u32 partition, Level level) {
    l2.put(out++, partition * l2.shape.sets + set, window.l1.round(i), i, level);
  });
}

inline void replay_on_gpu(const Replay& replay, Counters& counters, Primitives& primitives) {
  WindowGatherer gatherer(replay, counters.cells);
  DeviceCounters device_counters(replay, counters.uses.size());
  DeviceHistory history(replay);
  DeviceLoops loops(replay);
  DeviceArray<LineSectors> victims;
  DeviceArray<u32> l2_offsets;
  DeviceCache l1;
  DeviceCache l2;
  l2.reset(replay.l2());
  if (replay.warm_l2 != nullptr) l2.fill(*replay.warm_l2);
  note_stage("order");

  for_each_window(
      counters.launches, replay.options,
      [&](const OrderedLaunch& launch) {
        l1.reset(replay.l1(launch));
        history.forget();
        loops.begin_launch(launch);
        device_counters.begin_launch(launch);
        return std::min(l1.max_rounds(), l2.max_rounds());
      },
      [&](const OrderedLaunch& launch, const Window& rounds) {
        const DeviceWindow window = gatherer.gather(launch, rounds, &l1, primitives);
        note_stage("gather");
        const u32 records = window.record_count;
        const Lookups sorted =
            l1.replay(window.sectors, window.outcomes, victims.reserve(records + 1), primitives);
        note_stage("L1");
        history.explain_misses(window, sorted, victims.data(), primitives);
        note_stage("history");

        run_kernel(count_l2_lookups, records, window, replay.gpu.l2_partitions,
                   l2_offsets.reserve(records + 1));
        const u32 lookups = primitives.sizes_to_offsets(l2_offsets.data(), records);
        run_kernel(list_l2_lookups, records, window, l2_offsets.data(),
                   l2.prepare(lookups, rounds.end - rounds.begin), replay.l2_fetch_sectors());
        note_stage("list for L2");
        l2.replay(window.sectors, window.outcomes, nullptr, primitives);
        note_stage("L2");

        device_counters.add(window);
        loops.add(launch, window);
        note_stage("attribution");
      },
      [&](const OrderedLaunch& launch) {
        loops.end_launch(launch, counters);
        device_counters.end_launch(launch, counters);
      },
      [&](u32 pass) { device_counters.end_pass(pass, counters); });
  if (replay.warm_l2 != nullptr) counters.l2 = l2.contents();
  device_counters.copy_to(counters, primitives);
  history.copy_to(counters);
  note_stage("download");
}

inline Counters simulate_on_gpu(const Replay& replay) {
  Counters counters(replay, index_streams(replay.trace.host, device_streams(replay.trace.device)));
  Primitives primitives;
  replay_on_gpu(replay, counters, primitives);
  share_on_gpu(replay, counters, primitives);
  note_stage("sharing");
  return counters;
}

}  // namespace dvrprof::detail
