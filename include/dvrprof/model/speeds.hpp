// The constants of the model of time. docs/time.md gives their sources.
#pragma once

#include "dvrprof/model/architecture.hpp"
#include "dvrprof/trace/sample.hpp"

namespace dvrprof::detail {

/// The simulators count time in *ticks*. An SM issues one warp instruction in each.
constexpr u32 ticks_per_cycle = 4;

/// What one warp's work takes, in ticks.
struct Delays {
  u32 least_request;  ///< In L1, or in shared memory.
  u32 fp32, fp64;     ///< An instruction, in the SM's pipe for it.
  // From the issue of a load to its result, by where it was served.
  u32 l1, texture, l2, far_l2, dram, host;
};

struct Speeds {
  /// A sample of the blocks has only its own SMs, and their share of L2's and DRAM's rates.
  explicit Speeds(const Gpu& gpu, const Sample& sample = Sample::all())
      : hertz(gpu.clock_mhz * 1e6), sms(sample.sms_in_use(gpu.sms)) {
    constexpr u32 filter_cycles = 60, partition_cycles = 180;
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
              static_cast<u32>(host_seconds * hertz) * ticks_per_cycle};

    const double share = static_cast<double>(sms) / gpu.sms;
    l2_slices = share * gpu.l2_slices;
    slice_sectors = timing.slice_sectors;
    dram_sectors = share * dram_efficiency * gpu.dram_gb_per_s * 1e9 / sector_bytes / hertz;
    const double link = gpu.host_gb_per_s != 0 ? gpu.host_gb_per_s : timing.host_gb_per_s;
    host_bytes = share * link_efficiency * link * 1e9 / hertz;
    // With two partitions, half of the sectors are held twice.
    l2_capacity = share * static_cast<double>(gpu.l2_bytes) / sector_bytes /
                  (gpu.l2_partitions == 1 ? 1 : 1.5);
  }

  Delays delays{};
  double hertz;
  u32 sms;
  double l2_slices;
  double slice_sectors;  ///< That a slice reads in a cycle.
  double dram_sectors;   ///< In a cycle.
  double host_bytes;     ///< In a cycle, in each direction.
  double l2_capacity;    ///< In sectors.
  double launch_seconds = 2e-6;
  // The rest are cycles.
  double between_blocks = 1.2;  ///< That start anywhere on the GPU.
  /// From the end of one block until the next runs in its slot, and more for each of its warps.
  double block_change = 300, warp_change = 6;
  double between_atomics = 3;  ///< On one word.
};

}  // namespace dvrprof::detail
