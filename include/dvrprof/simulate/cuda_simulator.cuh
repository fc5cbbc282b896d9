// Replays a trace on the GPU, window by window: gather, L1, L2, attribution.
#pragma once

#include <algorithm>

#include "dvrprof/simulate/cuda_attribution.cuh"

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
  window.outcomes[i].fetched =
      sectors_to_fetch(window.records + i, window.records + window.record_count, fetch_sectors);
  u32 out = offsets[i];
  for_each_l2_lookup(window, i, l2.shape.units, [&](u32 partition, Level level) {
    l2.put(out++, partition * l2.shape.sets + set, window.l1.round(i), i, level);
  });
}

inline Counters simulate_on_gpu(const Replay& replay) {
  Counters counters(replay, index_streams(replay.trace.host, ring_streams(replay.trace.ring)));
  Primitives primitives;
  WindowGatherer gatherer(replay);
  DeviceCounters device_counters(replay);
  DeviceArray<u32> l2_offsets;
  DeviceCache l1;
  DeviceCache l2;
  l2.reset(replay.l2());

  for_each_window(
      counters.launches, replay.options,
      [&](const LaunchSchedule& launch) {
        l1.reset(replay.l1(launch));
        return std::min(l1.max_rounds(), l2.max_rounds());
      },
      [&](const LaunchSchedule& launch, const Window& rounds) {
        const DeviceWindow window = gatherer.gather(launch, rounds, l1, primitives);
        l1.replay(window.sectors, window.outcomes, primitives);

        const u32 records = window.record_count;
        run_kernel(count_l2_lookups, records, window, replay.gpu.l2_partitions,
                   l2_offsets.reserve(records + 1));
        const u32 lookups = primitives.sizes_to_offsets(l2_offsets.data(), records);
        run_kernel(list_l2_lookups, records, window, l2_offsets.data(),
                   l2.prepare(lookups, rounds.end - rounds.begin), replay.l2_fetch_sectors());
        l2.replay(window.sectors, window.outcomes, primitives);

        device_counters.add(window);
      });
  device_counters.copy_to(counters);
  return counters;
}

}  // namespace dvrprof::detail
