// The parameters of a modelled GPU. docs/model.md gives their sources.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dvrprof/detail/config.hpp"

namespace dvrprof {

struct Gpu {
  std::string name;
  std::string compute_capability;  ///< Such as "8.6".
  std::uint32_t sms = 0;
  std::uint64_t l2_bytes = 0;

  // The remaining members have defaults that follow from the compute capability.
  std::uint32_t max_warps_per_sm = 0;
  std::uint32_t max_blocks_per_sm = 0;
  std::uint32_t unified_bytes = 0;  ///< L1 and shared memory together, for one SM.
  std::uint32_t l1_reserved_bytes =
      0;  ///< The part of `unified_bytes` that is neither L1 nor shared.
  std::uint32_t l1_ways = 0;
  std::uint32_t l2_ways = 0;
  std::uint32_t l2_partitions = 0;
  std::uint32_t l2_fetch_bytes = 0;  ///< What a miss in L2 reads from DRAM: 32, 64 or 128.

  // The occupancy and the size of L1 are worked out for each launch, unless these two set them.
  std::optional<std::uint32_t> shared_carveout_bytes;
  std::optional<std::uint32_t> resident_blocks_per_sm;

  // Rates for the model of time, with defaults from the compute capability. They are 0 in a report
  // that has no cost.
  double clock_mhz = 0;
  double dram_gb_per_s = 0;  ///< The peak bandwidth of DRAM.
  std::uint32_t l2_slices = 0;
  /// The peak of the link to host memory, in each direction. 0: the PCIe of its generation.
  double host_gb_per_s = 0;
};

namespace detail {

/// The most warps whose registers fit an SM. Each of its four schedulers has 16384 registers, and a
/// thread's count is rounded up to a multiple of 8.
constexpr u32 warps_in_registers(u32 registers_per_thread) {
  return 16384 / (static_cast<u32>(divide_up(registers_per_thread, 8)) * 8 * warp_size) * 4;
}

constexpr const char* register_advice =
    "Hooks add registers, also outside a frame: give the kernel __launch_bounds__ with its block "
    "size, or launch smaller blocks";

}  // namespace detail
}  // namespace dvrprof
