// Notices the ways in which a process ends.
#pragma once

namespace run {

enum class Ending {
  exit,       ///< The program is in good order, and CUDA can still be called.
  sudden,     ///< _exit, or a crash. The calling thread may hold any lock.
  interrupt,  ///< A signal asks it to end. Its other threads are still running.
};

/// From now on before_end(how, status) is called before the process ends. A signal's status is 128
/// plus its number. Signals that the program handles are left to it.
void watch_endings(void (*before_end)(Ending, int status));

}  // namespace run
