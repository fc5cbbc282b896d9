#include "emulator/hardware.hpp"

#include <cmath>

#include "dvrprof/detail/cuda_queries.hpp"
#include "dvrprof/model/gpu_json.hpp"

namespace emulator {
namespace {

namespace model = dvrprof::detail;

const dvrprof::Gpu& described_gpu() {
  static const dvrprof::Gpu* const gpu = [] {
    const std::string& given = options().gpu;
    try {
      auto* const found =
          new dvrprof::Gpu(given.starts_with('{')
                               ? model::gpu_from_json(model::Json::parse(given), "the description")
                               : model::find_gpu(given.empty() ? model::default_gpu_name : given));
      // Drop the occupancy overrides: they are what-if settings of the model, not device limits.
      found->resident_blocks_per_sm = found->shared_carveout_bytes = std::nullopt;
      // The emulator has no L1, so stop the occupancy model from rejecting one that is too small.
      found->unified_bytes = UINT32_MAX;
      return found;
    } catch (const std::exception& error) {
      die(exit_unsupported, format("DVRPROF_EMULATOR_GPU is no GPU: %s", error.what()));
    }
  }();
  return *gpu;
}

const model::Architecture& family() {
  return model::architecture(described_gpu().compute_capability);
}

}  // namespace

const Hardware& hardware() {
  static const Hardware* const device = [] {
    constexpr u32 few_sms = 4;  // the default, so that even small test grids fill the device
    const dvrprof::Gpu& gpu = described_gpu();
    const bool is_default = options().gpu.empty();
    return new Hardware{.name = "dvrprof emulator (" + (is_default ? "H100" : gpu.name) + "-like)",
                        .architecture = architecture_of(gpu.compute_capability),
                        .sms = options().sms ? options().sms
                               : is_default  ? few_sms
                                             : gpu.sms,
                        .max_sm_warps = gpu.max_warps_per_sm,
                        .max_sm_blocks = gpu.max_blocks_per_sm,
                        .shared_per_sm = family().carveouts_kib.back() * model::kib,
                        .driver_shared = family().block_reserved_bytes,
                        .l2_bytes = u32(gpu.l2_bytes),
                        .clock_khz = u32(std::lround(gpu.clock_mhz * 1e3)),
                        .dram_gb_per_s = gpu.dram_gb_per_s,
                        .fp32_per_fp64 = family().timing.fp32_lanes / family().timing.fp64_lanes};
  }();
  return *device;
}

u32 threads_in_registers(u32 thread_registers) {
  return model::warps_in_registers(thread_registers) * warp_size;
}

Footprint::Footprint(u32 threads, u32 shared_bytes, u32 thread_registers)
    : warps(round_up(threads, warp_size) / warp_size),
      shared(model::block_shared_bytes(family(), shared_bytes)),
      registers(warps * (sm_registers / model::warps_in_registers(thread_registers))) {}

u32 resident_blocks(u32 threads, u32 shared_bytes, u32 thread_registers, int carveout,
                    int cache_config) {
  const Footprint block(threads, shared_bytes, thread_registers);
  if (block.warps > hardware().max_sm_warps || block.shared > hardware().shared_per_sm ||
      threads > threads_in_registers(thread_registers)) {
    return 0;
  }
  const int preferred = model::preferred_carveout_of({.preferredShmemCarveout = carveout},
                                                     cudaFuncCache(cache_config));
  return model::occupancy(described_gpu(), block.warps, thread_registers, shared_bytes, preferred)
      .promised_blocks;
}

}  // namespace emulator
