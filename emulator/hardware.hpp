// The limits of the emulated GPU: an H100, unless --gpu names another.
#pragma once

#include "emulator/common.hpp"

namespace emulator {

// Limits that all supported GPUs share. `shared_per_block` is in bytes, without the opt-in.
constexpr u32 max_block_threads = 1024, sm_registers = 64 << 10, shared_per_block = 48 << 10;
constexpr u32 block_barriers = 16;
// The shared memory address of a kernel's first variable, even on GPUs that reserve no bytes.
constexpr u32 shared_reserved = 1 << 10;
constexpr u32 warp_slots = 256;  // the most warps per SM that a GPU description may give

struct Hardware {
  std::string name;
  u32 architecture;  // 90 for compute capability 9.0
  u32 sms, max_sm_warps, max_sm_blocks;
  u32 shared_per_sm, driver_shared;  // bytes; the driver reserves the latter in each block
  u32 l2_bytes, clock_khz;
  double dram_gb_per_s;
  u32 fp32_per_fp64;

  u32 shared_per_block_opt_in() const { return shared_per_sm - driver_shared; }
};
const Hardware& hardware();

// The most threads that a block can have if each needs `thread_registers` registers.
u32 threads_in_registers(u32 thread_registers);

// The resources that one resident block takes from an SM. `shared` is in bytes.
struct Footprint {
  Footprint() = default;
  Footprint(u32 threads, u32 shared_bytes, u32 thread_registers);

  u32 warps = 0, shared = 0;
  u32 registers = 0;  // includes the block's part of the registers lost to allocation rounding
};

// The blocks per SM that CUDA's occupancy calls report, or 0 if none fits. `carveout` (percent, or
// -1) and `cache_config` (a cudaFuncCache) are the kernel's own preferences for shared memory.
u32 resident_blocks(u32 threads, u32 shared_bytes, u32 thread_registers, int carveout,
                    int cache_config);

}  // namespace emulator
