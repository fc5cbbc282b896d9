// What all of the emulator shares: basic types, its options, and fatal errors.
#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/exit_status.hpp"
#include "ptx/parser.hpp"

namespace emulator {

using namespace ptx;

using u128 = unsigned __int128;
using s128 = __int128;

constexpr u32 all_lanes = ~0U;
constexpr u8 poison = 0xCD;  // fills memory that nobody has written yet

// `dvrprof emulate` passes these in DVRPROF_EMULATOR_* environment variables.
struct Options {
  u64 seed;
  std::string gpu;  // a preset, a file, or its description as JSON; empty: the default
  u32 sms;          // 0: as many as that has
  u64 memory;       // bytes
  double watchdog;  // seconds
  double latency;   // seconds
  u32 threads;      // 0: one, which interleaves the warps finely
  bool display;
  bool stats;
  std::string trace;
};
const Options& options();

[[noreturn]] void die(ExitStatus status, const std::string& message);
// Ends the program for something that a GPU could do. `what` is its name.
[[noreturn]] void unsupported(const std::string& what);

// Returns read(), or ends the program with the reason why its device code cannot be read.
template <class Read>
decltype(auto) read_or_die(const Read& read) try {
  return read();
} catch (const ptx::Error& error) {
  die(exit_unsupported, error.what());
}

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));
double now();  // monotonic seconds

// Device addresses are numbers, and host addresses too.
inline u8* to_pointer(u64 address) {
  return reinterpret_cast<u8*>(address);  // NOLINT(*-no-int-to-ptr)
}

constexpr int first_lane(u32 mask) { return std::countr_zero(mask); }

template <class F>
inline void for_lanes(u32 mask, F f) {
  for (; mask; mask &= mask - 1) f(first_lane(mask));
}

}  // namespace emulator
