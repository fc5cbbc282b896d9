// Basic types, options and fatal errors for the whole emulator.
#pragma once

#include <bit>
#include <string>

#include "emulator/exit_status.hpp"
#include "ptx/parser.hpp"

namespace emulator {

using namespace ptx;

using u128 = unsigned __int128;
using s128 = __int128;

constexpr u32 all_lanes = ~0U;
constexpr u8 poison = 0xCD;  // fills uninitialised memory and registers, so that bad reads show

// The options of `dvrprof emulate`, read from the DVRPROF_EMULATOR_* environment variables.
struct Options {
  u64 seed;
  std::string gpu;  // a preset's name, a JSON file's path, or JSON text; empty for the default
  u32 sms;          // number of SMs; 0 for that of `gpu`
  u64 memory;       // bytes of device memory
  double watchdog;  // seconds without progress that count as a deadlock; 0 for never
  double latency;   // seconds that an idle device waits before it starts new work
  u32 threads;      // host threads that run blocks; 0 for one, with short time slices
  bool display;
  bool stats;
  std::string trace;
};
const Options& options();

[[noreturn]] void die(ExitStatus status, const std::string& message);
// Exits with a message that the emulator lacks the CUDA feature named by `what`.
[[noreturn]] void unsupported(const std::string& what);

// Returns read(). If that throws a ptx::Error, prints the message and exits.
template <class Read>
decltype(auto) read_or_die(const Read& read) try {
  return read();
} catch (const ptx::Error& error) {
  die(exit_unsupported, error.what());
}

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));
double now();  // seconds on a monotonic clock

// The emulator keeps both host and device addresses as integers.
inline u64 to_address(const void* pointer) { return reinterpret_cast<u64>(pointer); }
inline u8* to_pointer(u64 address) {
  return reinterpret_cast<u8*>(address);  // NOLINT(*-no-int-to-ptr)
}

// The process's one T. It is leaked, since exit handlers and the device thread may still use it.
template <class T>
T& never_destroyed() {
  static T* const instance = new T;
  return *instance;
}

constexpr int first_lane(u32 mask) { return std::countr_zero(mask); }

template <class F>
inline void for_lanes(u32 mask, F f) {
  for (; mask; mask &= mask - 1) f(first_lane(mask));
}

}  // namespace emulator
