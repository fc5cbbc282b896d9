// Warps run in time slices ("turns") on one or more host threads. The device halts between slices.
#pragma once

#include <mutex>

#include "emulator/observer.hpp"

namespace emulator {

// A host thread holds a Turn while it runs a warp. After a halt, the constructor never returns.
struct Turn {
  Turn();
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
};

// Serialises what warps on different host threads rarely do: builtin calls such as malloc,
// translating a called function, and 128-bit atomics.
std::mutex& shared_state_mutex();

Observer* observer();  // null unless the program is under `dvrprof run`

}  // namespace emulator
