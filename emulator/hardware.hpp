// The imitated GPU: an H100, unless --gpu names another.
#pragma once

#include "emulator/common.hpp"

namespace emulator {

// The same on every GPU.
constexpr u32 max_block_threads = 1024, sm_registers = 64 << 10, shared_per_block = 48 << 10;
constexpr u32 block_barriers = 16;
// A kernel's own shared memory begins at this address, whether or not the GPU reserves any.
constexpr u32 shared_reserved = 1 << 10;
constexpr u32 most_sm_warps = 256;  // that a description of a GPU may give

struct Hardware {
  std::string name;
  u32 architecture;  // 90 for compute capability 9.0
  u32 sms, max_sm_warps, max_sm_blocks;
  u32 shared_per_sm, shared_of_driver;  // bytes; the driver adds the latter to each block
  u32 l2_bytes, clock_khz;
  double dram_gb_per_s;
  u32 fp32_per_fp64;

  u32 shared_per_block_opt_in() const { return shared_per_sm - shared_of_driver; }
};
const Hardware& hardware();

// The largest block whose registers fit an SM.
u32 threads_in_registers(u32 thread_registers);

// What one block takes from an SM.
struct Footprint {
  Footprint() = default;
  Footprint(u32 threads, u32 shared_bytes, u32 thread_registers);

  u32 warps = 0, shared = 0;
  u32 registers = 0;  // with its share of those that are too few for another warp
};

// What CUDA's occupancy calls answer: the blocks that are sure to fit an SM at once. It may be 0.
// `preferred_carveout` is in percent, or -1.
u32 resident_blocks(u32 threads, u32 shared_bytes, u32 thread_registers, int preferred_carveout);

}  // namespace emulator
