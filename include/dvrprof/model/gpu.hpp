// The parameters of a modelled GPU. docs/model.md gives their sources.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/detail/error.hpp"

namespace dvrprof {

struct Gpu {
  std::string name;
  std::string compute_capability;  ///< Such as "8.6".
  std::uint32_t sms = 0;
  std::uint64_t l2_bytes = 0;

  // The compute capability gives the defaults of the rest.
  std::uint32_t max_warps_per_sm = 0;
  std::uint32_t max_blocks_per_sm = 0;
  std::uint32_t unified_bytes = 0;      ///< L1 and shared memory together, for one SM.
  std::uint32_t l1_reserved_bytes = 0;  ///< The part that serves as neither.
  std::uint32_t l1_ways = 0;
  std::uint32_t l2_ways = 0;
  std::uint32_t l2_partitions = 0;
  std::uint32_t l2_fetch_bytes = 0;  ///< What a miss in L2 reads from DRAM: 32, 64 or 128.

  // Worked out for each launch unless they are set.
  std::optional<std::uint32_t> shared_carveout_bytes;
  std::optional<std::uint32_t> resident_blocks_per_sm;
};

namespace detail {

constexpr u32 kib = 1024;
constexpr u64 mib = u64{1024} * 1024;

struct Architecture {
  u32 since;  ///< Compute capability times ten.
  u32 max_warps, max_blocks, unified_kib, l2_partitions;
  u32 block_reserved_bytes;  ///< Shared memory that the driver adds to each block.
  /// The driver's carve-out has room for more blocks than are resident: this many for every 24.
  u32 carveout_blocks;
  std::vector<u32> carveouts_kib;  ///< Ascending.
};

/// Throws unless `text` is a compute capability from 7.0 on. One that is not listed gets the
/// nearest below it.
inline const Architecture& architecture(const std::string& text) {
  static const std::vector<Architecture> known = {
      {70, 64, 32, 128, 1, 0, 24, {0, 8, 16, 32, 64, 96}},
      {75, 32, 16, 96, 1, 0, 24, {32, 64}},
      {80, 64, 32, 192, 2, kib, 51, {0, 8, 16, 32, 64, 100, 132, 164}},
      {86, 48, 16, 128, 1, kib, 32, {0, 8, 16, 32, 64, 100}},
      {89, 48, 24, 128, 1, kib, 32, {0, 8, 16, 32, 64, 100}},
      {90, 64, 32, 256, 2, kib, 51, {0, 8, 16, 32, 64, 100, 132, 164, 196, 228}},
      {120, 48, 24, 128, 1, kib, 32, {0, 8, 16, 32, 64, 100}},
  };
  u32 number = 0;
  if (text.size() >= 3 && text.size() <= 4 && text[text.size() - 2] == '.') {
    const std::string digits = text.substr(0, text.size() - 2) + text.back();
    if (digits.find_first_not_of("0123456789") == std::string::npos) {
      number = static_cast<u32>(std::stoul(digits));
    }
  }
  for (auto it = known.rbegin(); it != known.rend(); ++it) {
    if (it->since <= number) return *it;
  }
  throw Error("dvrprof: the compute capability must look like \"8.6\" and be 7.0 or later, not \"" +
              text + "\"");
}

inline Gpu make_gpu(const std::string& name, const std::string& compute_capability, u32 sms,
                    u64 l2_bytes) {
  const Architecture& family = architecture(compute_capability);
  Gpu gpu;
  gpu.name = name;
  gpu.compute_capability = compute_capability;
  gpu.sms = sms;
  gpu.l2_bytes = l2_bytes;
  gpu.max_warps_per_sm = family.max_warps;
  gpu.max_blocks_per_sm = family.max_blocks;
  gpu.unified_bytes = family.unified_kib * kib;
  gpu.l1_reserved_bytes = 7 * kib;
  gpu.l1_ways = 4;
  gpu.l2_ways = 16;
  gpu.l2_partitions = family.l2_partitions;
  gpu.l2_fetch_bytes = 32;
  return gpu;
}

constexpr const char* default_gpu_name = "h100";

/// Which measurements of a card docs/validation.md compares with the model.
enum class Evidence : u8 { none, capacities, counters, both };

struct Preset {
  Gpu gpu;
  Evidence evidence;
};

inline std::vector<Preset> gpu_presets() {
  using E = Evidence;
  return {
      {make_gpu("v100", "7.0", 80, 6 * mib), E::capacities},
      {make_gpu("t4", "7.5", 40, 4 * mib), E::none},
      {make_gpu("gtx1660super", "7.5", 22, 3 * mib / 2), E::counters},
      {make_gpu("rtx2080super", "7.5", 48, 4 * mib), E::counters},
      {make_gpu("rtx2080ti", "7.5", 68, 11 * mib / 2), E::capacities},
      {make_gpu("a100", "8.0", 108, 40 * mib), E::both},
      {make_gpu("rtx3060laptop", "8.6", 30, 3 * mib), E::counters},
      {make_gpu("rtx3070", "8.6", 46, 4 * mib), E::none},
      {make_gpu("rtx3090", "8.6", 82, 6 * mib), E::none},
      {make_gpu("a4500", "8.6", 56, 5 * mib), E::counters},
      {make_gpu("rtx4090", "8.9", 128, 72 * mib), E::counters},
      {make_gpu("l40", "8.9", 142, 96 * mib), E::capacities},
      {make_gpu("h100", "9.0", 132, 50 * mib), E::capacities},
      {make_gpu("h100pcie", "9.0", 114, 50 * mib), E::both},
      {make_gpu("gh200", "9.0", 132, 60 * mib), E::capacities},
      {make_gpu("h200", "9.0", 132, 60 * mib), E::capacities},
      {make_gpu("b200", "10.0", 148, 126 * mib), E::none},
      {make_gpu("rtx5090", "12.0", 170, 96 * mib), E::none},
  };
}

struct Occupancy {
  u32 blocks_per_sm;
  u32 l1_bytes;
};

/// The most warps whose registers fit an SM. Each of its four schedulers has 16384, which are given
/// out 8 a thread at a time.
constexpr u32 warps_in_registers(u32 registers_per_thread) {
  return 16384 / (static_cast<u32>(divide_up(registers_per_thread, 8)) * 8 * warp_size) * 4;
}

constexpr const char* register_advice =
    "Hooks add registers, also outside a frame: give the kernel __launch_bounds__ with its block "
    "size, or launch smaller blocks";

/// How a kernel with these needs fills an SM. At least one block always fits.
inline Occupancy occupancy(const Gpu& gpu, u32 warps_per_block, u32 registers_per_thread,
                           u32 shared_bytes) {
  const Architecture& family = architecture(gpu.compute_capability);
  const u32 warps = std::min(gpu.max_warps_per_sm, warps_in_registers(registers_per_thread));
  u32 blocks = std::min(gpu.max_blocks_per_sm, warps / warps_per_block);

  const u32 block_shared = shared_bytes + family.block_reserved_bytes;
  const u32 most_shared = gpu.shared_carveout_bytes.value_or(family.carveouts_kib.back() * kib);
  if (shared_bytes != 0) blocks = std::min(blocks, most_shared / block_shared);
  blocks = gpu.resident_blocks_per_sm.value_or(std::max(blocks, 1U));

  const u64 provided = std::clamp(blocks * family.carveout_blocks / 24, blocks,
                                  std::max(blocks, gpu.max_blocks_per_sm));
  const auto fitting =
      std::find_if(family.carveouts_kib.begin(), family.carveouts_kib.end() - 1,
                   [&](u32 size) { return u64{size} * kib >= provided * block_shared; });
  const u32 taken = gpu.shared_carveout_bytes.value_or(*fitting * kib) + gpu.l1_reserved_bytes;
  if (gpu.unified_bytes < taken + gpu.l1_ways * 128) {
    throw Error("dvrprof: the GPU \"" + gpu.name + "\" is left with no L1: " +
                std::to_string(taken) + " of its " + std::to_string(gpu.unified_bytes) +
                " unified_bytes go to shared_carveout_bytes and l1_reserved_bytes");
  }
  return {blocks, gpu.unified_bytes - taken};
}

}  // namespace detail
}  // namespace dvrprof
