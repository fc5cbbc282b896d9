// A frame written out lane by lane. A kernel can act it out through the real hooks, and the naive
// reference can count it directly.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/checks.hpp"

namespace testing {

/// In the order of their lines in the kernel.
enum class Action : std::uint8_t {
  load_float,
  load_float3,
  load_float4,
  load_seven_floats,
  load_uncached,
  store_float,
  atomic,
  bind_pixel,
};

struct Step {
  Action action;
  std::uint32_t lanes;
  bool inner;          ///< Whether it is in the scope "inner", within "outer".
  std::int32_t a[32];  ///< A byte offset into the pool, or x.
  std::int32_t b[32];  ///< y
};

struct ScriptLaunch {
  unsigned block_threads = 32;
  std::vector<std::vector<Step>> warps;  ///< Of all blocks. One with no steps reaches no hook.

  unsigned warps_per_block() const { return (block_threads + 31) / 32; }
};

struct ScriptTag {
  std::string name;
  std::uint32_t offset, bytes;
};

struct ScriptGpu {
  unsigned sms = 1, resident_blocks = 1;
  unsigned l1_sets = 1, l1_ways = 4;
  unsigned l2_partitions = 1, l2_sets = 1, l2_ways = 16;
  unsigned l2_fetch_bytes = 32;
};

struct Script {
  static constexpr std::uint32_t pool_bytes = 1 << 16;

  int width = 32, height = 1;
  ScriptGpu gpu;
  double drift = 0, warp_drift = 0;
  std::uint64_t seed = 0;
  std::vector<ScriptTag> tags = {{"pool", 0, pool_bytes}};
  std::vector<ScriptLaunch> launches;
};

/// The counts by docs/model.md and docs/report.md, with no code of the library and no thought of
/// speed.
Counts count_naively(const Script& script, std::uint64_t pool_address);

}  // namespace testing
