// The GPUs that can be chosen by name.
#pragma once

#include <vector>

#include "dvrprof/model/architecture.hpp"

namespace dvrprof::detail {

constexpr const char* default_gpu_name = "h100";

/// The peak GB/s of the link between a Grace processor and its GPU, in each direction.
constexpr double nvlink_c2c_gb_per_s = 450;

/// Which measurements of a card docs/validation.md compares with the model.
enum class Evidence : u8 { none, capacities, counters, both };

struct Preset {
  Gpu gpu;
  Evidence evidence;
};

inline std::vector<Preset> gpu_presets() {
  using E = Evidence;
  const auto card = [](const char* name, const char* capability, u32 sms, u64 l2_bytes,
                       u32 clock_mhz, u32 dram_gb_per_s) {
    Gpu gpu = make_gpu(name, capability, sms, l2_bytes);
    gpu.clock_mhz = clock_mhz;
    gpu.dram_gb_per_s = dram_gb_per_s;
    return gpu;
  };
  Gpu gh200 = card("gh200", "9.0", 132, 60 * mib, 1980, 4023);
  gh200.host_gb_per_s = nvlink_c2c_gb_per_s;
  return {
      {card("v100", "7.0", 80, 6 * mib, 1380, 900), E::capacities},
      {card("t4", "7.5", 40, 4 * mib, 1590, 320), E::none},
      {card("gtx1660super", "7.5", 22, 3 * mib / 2, 1785, 336), E::counters},
      {card("rtx2080super", "7.5", 48, 4 * mib, 1815, 496), E::counters},
      {card("rtx2080ti", "7.5", 68, 11 * mib / 2, 1545, 616), E::capacities},
      {card("a100", "8.0", 108, 40 * mib, 1410, 1555), E::both},
      {card("rtx3060laptop", "8.6", 30, 3 * mib, 1605, 336), E::counters},
      {card("rtx3070", "8.6", 46, 4 * mib, 1725, 448), E::none},
      {card("rtx3090", "8.6", 82, 6 * mib, 1695, 936), E::none},
      {card("a4500", "8.6", 56, 5 * mib, 1650, 640), E::counters},
      {card("rtx4080", "8.9", 76, 64 * mib, 2505, 717), E::none},
      {card("rtx4090", "8.9", 128, 72 * mib, 2520, 1008), E::counters},
      {card("l40", "8.9", 142, 96 * mib, 2490, 864), E::capacities},
      {card("h100", "9.0", 132, 50 * mib, 1980, 3352), E::capacities},
      {card("h100pcie", "9.0", 114, 50 * mib, 1755, 2039), E::both},
      {gh200, E::capacities},
      {card("h200", "9.0", 132, 60 * mib, 1980, 4800), E::capacities},
      {card("b200", "10.0", 148, 126 * mib, 1965, 7700), E::none},
      {card("rtx5090", "12.0", 170, 96 * mib, 2407, 1792), E::none},
  };
}

/// Fills in a clock, DRAM bandwidth or L2 slice count of 0, as in files of older releases. The
/// values come from the preset of the same name and SM count, or else from the compute capability.
inline void fill_in_rates(Gpu& gpu) {
  Gpu typical = make_gpu(gpu.name, gpu.compute_capability, gpu.sms, gpu.l2_bytes);
  for (const Preset& preset : gpu_presets()) {
    if (preset.gpu.name == gpu.name && preset.gpu.sms == gpu.sms) typical = preset.gpu;
  }
  if (gpu.clock_mhz == 0) gpu.clock_mhz = typical.clock_mhz;
  if (gpu.dram_gb_per_s == 0) gpu.dram_gb_per_s = typical.dram_gb_per_s;
  if (gpu.l2_slices == 0) gpu.l2_slices = typical.l2_slices;
}

}  // namespace dvrprof::detail
