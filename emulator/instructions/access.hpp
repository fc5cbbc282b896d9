// Turns the addresses of a memory instruction into host pointers, checking each one.
#pragma once

#include "emulator/device/logging.hpp"
#include "emulator/device/warp.hpp"

namespace emulator {

struct Resolved {
  alignas(64) u64 addresses[warp_size];  // as the program computed them
  alignas(64) u8* pointers[warp_size];
  u32 global;  // the lanes that touch global memory
};

// Resolves `base` + `offset` in `space` for the lanes in `mask`; faults on a bad address. Records
// global accesses.
void resolve(Warp& w, const Instruction& in, Operand base, s64 offset, Space space, Access access,
             u32 bytes, u32 mask, Resolved& out);

// The same for one address, without recording it.
u8* resolve_one(Warp& w, int lane, u64 address, Space space, Access access, u64 bytes, u32 align);

// Tells the warp what a polling instruction saw.
void note_polled(Warp& w, const Instruction& in, const Resolved& where, u32 mask,
                 bool takes_lock = false);

}  // namespace emulator
