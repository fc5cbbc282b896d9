// The constants of the model of time. docs/model.md gives their sources.
#pragma once

#include "dvrprof/model/architecture.hpp"
#include "dvrprof/trace/sample.hpp"

namespace dvrprof::detail {

/// The simulators count time in *ticks*. An SM can issue one warp instruction in each tick.
constexpr u32 ticks_per_cycle = 4;

/// What one warp's work takes, in ticks.
struct Delays {
  u32 least_request;  ///< The least time for which a request occupies L1 or shared memory.
  u32 fp32, fp64;     ///< The time for which one instruction occupies the SM's pipe for it.
  // The latency from the issue of a load to its result, by where it was served.
  u32 l1, texture, l2, far_l2, dram, host;
  /// How much those of L2 and DRAM vary: the nth line of a batch adds this, divided by n.
  u32 l2_spread, dram_spread;
};

struct Speeds {
  /// If only a sample of the blocks was recorded, it runs on only some of the SMs, and gets the
  /// same fraction of L2, of DRAM's bandwidth and of the host link.
  explicit Speeds(const Gpu& gpu, const Sample& sample = Sample::all())
      : hertz(gpu.clock_mhz * 1e6), sms(sample.sms_in_use(gpu.sms)) {
    constexpr u32 filter_cycles = 79, partition_cycles = 195, l2_spread_cycles = 12;
    constexpr double dram_spread_seconds = 60e-9;
    constexpr double dram_efficiency = 0.9, link_efficiency = 0.8, host_seconds = 1.1e-6;
    const Timing& timing = architecture(gpu.compute_capability).timing;
    const auto dram_cycles = static_cast<u32>(timing.dram_nanoseconds * 1e-9 * hertz);
    delays = {timing.least_request * ticks_per_cycle,
              128 / timing.fp32_lanes,
              128 / timing.fp64_lanes,
              timing.l1_latency * ticks_per_cycle,
              (timing.l1_latency + filter_cycles) * ticks_per_cycle,
              timing.l2_latency * ticks_per_cycle,
              (timing.l2_latency + partition_cycles) * ticks_per_cycle,
              (timing.l2_latency + dram_cycles) * ticks_per_cycle,
              static_cast<u32>(host_seconds * hertz) * ticks_per_cycle,
              l2_spread_cycles * ticks_per_cycle,
              static_cast<u32>(dram_spread_seconds * hertz) * ticks_per_cycle};

    // These were measured on an H100 with 132 SMs.
    const bool is_hopper = gpu.compute_capability == "9.0";
    least_launch_seconds = is_hopper ? 3.8e-6 : 0;
    frame_seconds = is_hopper ? 1.2e-6 : 0;
    if (is_hopper && sms == 132) eager_sms = 8;

    const double fraction = static_cast<double>(sms) / gpu.sms;
    l2_slices = fraction * gpu.l2_slices;
    slice_sectors = timing.slice_sectors;
    dram_sectors = fraction * dram_efficiency * gpu.dram_gb_per_s * 1e9 / sector_bytes / hertz;
    const double link = gpu.host_gb_per_s != 0 ? gpu.host_gb_per_s : timing.host_gb_per_s;
    host_bytes = fraction * link_efficiency * link * 1e9 / hertz;
    // With two partitions, half of the sectors are held twice.
    l2_capacity = fraction * static_cast<double>(gpu.l2_bytes) / sector_bytes /
                  (gpu.l2_partitions == 1 ? 1 : 1.5);
  }

  Delays delays{};
  double hertz;
  u32 sms;
  double l2_slices;
  double slice_sectors;  ///< The sectors that one slice of L2 reads in a cycle.
  double dram_sectors;   ///< The sectors that DRAM moves in a cycle.
  double host_bytes;     ///< The bytes that the host link moves in a cycle, in each direction.
  double l2_capacity;    ///< The distinct sectors that L2 holds.
  double slice_requests = 0.865;  ///< The Need::l2_requests that one slice serves in a cycle.
  /// What DRAM loses for each sector that it does not read of a line, relative to one that it
  /// reads.
  double unread_sector = 0.5;
  double launch_seconds = 2e-6;  ///< What a launch adds to the time of its blocks.
  /// The least time from one launch to the next in a stream, which the host's calls take.
  double least_launch_seconds;
  double frame_seconds;  ///< What a frame's first launch adds beyond that, between two events.
  u32 eager_sms = 0;     ///< See deal_first_wave().
  // The remaining members are in cycles.
  double between_blocks = 1.2;  ///< From one block's start to the next, anywhere on the GPU.
  /// The gap between two blocks in one block slot: `block_change`, plus `warp_change` a warp.
  /// It leaves out the first and last instructions of a block, which are charged as any others.
  double block_change = 230, warp_change = 6;
  /// From one atomic to the next in a slice of L2. Floats take longer still if they share a line.
  double integer_atomic = 1.32, float_atomic = 2.7, hot_float_atomic = 3.3;
};

}  // namespace dvrprof::detail
