// Turns the addresses of a memory instruction into host pointers, checking each one.
#pragma once

#include "emulator/device/logging.hpp"
#include "emulator/device/warp.hpp"

namespace emulator {

struct Resolved {
  alignas(64) u64 addresses[warp_size];  // device addresses, as the kernel computed them
  alignas(64) u8* pointers[warp_size];
  u32 global;  // mask of the lanes that access global memory
};

// Resolves the address `base` + `offset` for each lane in `mask`, and faults if one is out of
// bounds or misaligned. Adds global accesses to --stats and --trace.
void resolve(Warp& w, const Instruction& in, Operand base, s64 offset, Space space, Access access,
             u32 bytes, u32 mask, Resolved& out);

// Checks one lane's address and returns its host pointer. Adds nothing to --stats or --trace.
u8* resolve_one(Warp& w, int lane, u64 address, Space space, Access access, u64 bytes, u32 align);

// Hashes the addresses and values that a volatile load or an atomic read, for Warp::note_poll().
void note_polled(Warp& w, const Instruction& in, const Resolved& where, u32 mask,
                 bool takes_lock = false);

}  // namespace emulator
