#include "emulator/device/turn.hpp"

#include <unistd.h>

#include <atomic>
#include <thread>
#include <utility>

namespace emulator {
namespace {

std::atomic<int> open_turns = 0;
std::atomic<bool> is_halted = false;
thread_local bool holds_turn = false;
Observer* attached_observer = nullptr;

void end_turn() {
  if (std::exchange(holds_turn, false)) open_turns--;
}

}  // namespace

Turn::Turn() {
  holds_turn = true;
  open_turns++;
  if (!is_halted) return;
  end_turn();
  for (;;) pause();
}

Turn::~Turn() { end_turn(); }

std::mutex& shared_state_mutex() {
  static std::mutex mutex;
  return mutex;
}

Observer* observer() { return attached_observer; }

}  // namespace emulator

extern "C" int dvrprof_emulator_is_present() { return 1; }

void dvrprof_emulator_attach(emulator::Observer* observer) {
  emulator::attached_observer = observer;
}

// Stops all warps, and waits up to 2 s for running time slices to end. The wait is bounded because
// a faulting warp may call this with shared_state_mutex() held, which blocks other slices for ever.
// Those are not inside an observer, so it is safe to go on.
void dvrprof_emulator_halt() {
  using namespace std::chrono_literals;
  emulator::end_turn();
  emulator::is_halted = true;
  for (int i = 0; i < 2000 && emulator::open_turns != 0; i++) std::this_thread::sleep_for(1ms);
}
