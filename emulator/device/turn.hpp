// Warps run in turns, on one thread or on several. The device can be halted between two turns.
#pragma once

#include <mutex>

#include "emulator/observer.hpp"

namespace emulator {

// A thread holds one while it runs a warp. Once the device is halted, the constructor never
// returns.
struct Turn {
  Turn();
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
};

// For the rare things that a warp does to the emulator's own state: allocating, and translating a
// function.
std::mutex& rare_work_mutex();

Observer* observer();  // null unless the program is under `dvrprof run`

}  // namespace emulator
