// The GPUs that can be chosen by name.
#pragma once

#include <vector>

#include "dvrprof/model/architecture.hpp"

namespace dvrprof::detail {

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

}  // namespace dvrprof::detail
