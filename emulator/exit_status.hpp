// The exit statuses with which the emulator ends a program.
#pragma once

namespace emulator {

enum ExitStatus {
  exit_fault = 70,        // a kernel faulted or deadlocked, as it would on a GPU
  exit_unsupported = 71,  // the program needs something that the emulator lacks
};

}  // namespace emulator
