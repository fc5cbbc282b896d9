// Writes the output of --trace and --stats, and formats source locations for messages.
#pragma once

#include "emulator/common.hpp"

namespace emulator {

class Warp;
struct Allocation;
struct Function;
struct Instruction;
struct Launch;

enum class Access : u8 { load, store, atomic };

void trace_allocation(const char* event, const Allocation& allocation);
void trace_launch(const Launch& launch);
void flush_trace();

// Adds one warp's global memory request to --stats and --trace. `bytes` is per lane.
void record_access(const Warp& warp, const Instruction& in, Access access, u32 bytes, u32 mask,
                   const u64* addresses);
void record_finished(const Launch& launch);
void print_stats();

std::string describe_location(const Function& function, const Instruction& in);

}  // namespace emulator
