// The limits of the imitated device, an H100.
#pragma once

#include <algorithm>

#include "tools/emulator/common.hpp"

namespace emulator {

constexpr u32 device_architecture = 90;
constexpr u32 max_block_threads = 1024, max_sm_warps = 64, max_sm_blocks = 32;
constexpr u32 sm_registers = 64 << 10;
constexpr u32 shared_per_block = 48 << 10, shared_per_block_opt_in = 227 << 10,
              shared_per_sm = 228 << 10;
constexpr u32 shared_reserved = 1 << 10;
constexpr u32 clock_khz = 1980000;
constexpr u32 block_barriers = 16;

// The warps whose registers fit an SM. Each of its four schedulers has a quarter of the registers,
// and a thread gets a multiple of 8.
constexpr u32 warps_in_registers(u32 thread_registers) {
  return sm_registers / 4 / (round_up(thread_registers, 8) * warp_size) * 4;
}

// What one block takes from an SM.
struct Footprint {
  Footprint(u32 threads, u64 shared_bytes, u32 thread_registers)
      : warps((threads + warp_size - 1) / warp_size),
        shared(round_up(shared_bytes, 128) + shared_reserved),
        registers(warps * (sm_registers / warps_in_registers(thread_registers))) {}

  u32 blocks_per_sm() const {
    return std::min(
        {max_sm_blocks, max_sm_warps / warps, shared_per_sm / shared, sm_registers / registers});
  }

  u32 warps, shared;
  u32 registers;  // with its share of those that are too few for another warp
};

}  // namespace emulator
