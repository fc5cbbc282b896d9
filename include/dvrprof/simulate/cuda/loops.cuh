// The GPU simulator's count of the iterations of DVRPROF_LOOP, launch by launch.
#pragma once

#include <vector>

#include "dvrprof/simulate/cuda/gather.cuh"

namespace dvrprof::detail {

struct LoopJob {
  DeviceWindow window;
  const EventTarget* event_targets;
  u64 rounds, warps;  ///< Of the launch.
  LoopTally* tallies;
  Trips* trips;  ///< [loop][warp]
};

/// A warp for each segment. A lane tallies the record that it read, and then stands for the same
/// lane of the recorded warp.
static __global__ void tally_iterations(LoopJob job) {
  const u64 index = thread_index() / warp_size;
  const u32 lane = threadIdx.x % warp_size;
  const DeviceWindow& window = job.window;
  if (index >= window.segment_count) return;
  const Segment segment = window.segments[index];
  u64 bursts = segment.first_burst;

  const u32 end = window.offsets[index + 1];
  for (u32 base = window.offsets[index]; base < end; base += warp_size) {
    const Record mine = base + lane < end ? window.records[base + lane] : Record{};
    const u32 starts = __ballot_sync(all_lanes, mine.starts_burst());
    const EventTarget target =
        mine.kind() == Kind::iteration ? job.event_targets[mine.site()] : EventTarget{};
    const bool iterates = target.kind == Kind::iteration;
    if (iterates) {
      const u32 step =
          course_step(segment.pace, bursts + __popc(starts << (31 - lane)), job.rounds);
      job.tallies[target.loop].add_iteration(mine.lanes, step, AtomicAdd{});
    }
    bursts += __popc(starts);

    for (u32 events = __ballot_sync(all_lanes, iterates && target.loop < max_predicted_loops);
         events != 0; events &= events - 1) {
      const int from = __ffs(static_cast<int>(events)) - 1;
      const u32 lanes = __shfl_sync(all_lanes, mine.lanes, from);
      const u32 loop = __shfl_sync(all_lanes, target.loop, from);
      Trips& trips = job.trips[loop * job.warps + segment.warp];
      trips.of_lanes[lane] += lanes >> lane & 1;
      if (lane == 0) AtomicAdd{}(job.tallies[loop].late_lanes, trips.note_idle_lanes(lanes));
    }
  }
}

/// It does nothing in a frame without loops.
class DeviceLoops {
 public:
  explicit DeviceLoops(const Replay& replay) : replay_(replay), loops_(replay.events.loops) {
    if (loops_ != 0) event_targets_.upload(replay.events.targets);
  }

  void begin_launch(const OrderedLaunch& launch) {
    tallies_.zeroed(loops_);
    trips_.zeroed(replay_.trips(launch));
  }

  void add(const OrderedLaunch& launch, const DeviceWindow& window) {
    if (loops_ == 0) return;
    run_kernel(tally_iterations, u64{window.segment_count} * warp_size,
               LoopJob{window, event_targets_.data(), launch.rounds, launch.warps.size(),
                       tallies_.data(), trips_.data()});
  }

  void end_launch(const OrderedLaunch& launch, Counters& counters) const {
    const std::vector<LoopTally> tallies = download(tallies_.data(), loops_);
    const std::vector<Trips> trips = download(trips_.data(), replay_.trips(launch));
    for (u32 loop = 0; loop < loops_; ++loop)
      counters.add_loop(replay_, launch, loop, tallies[loop], trips);
  }

 private:
  const Replay& replay_;
  u32 loops_;
  DeviceArray<EventTarget> event_targets_;
  DeviceArray<LoopTally> tallies_;
  DeviceArray<Trips> trips_;
};

}  // namespace dvrprof::detail
