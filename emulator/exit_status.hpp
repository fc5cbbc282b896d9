// How the emulator ends a program that cannot go on.
#pragma once

namespace emulator {

enum ExitStatus {
  exit_fault = 70,        // as a GPU would have faulted or hung
  exit_unsupported = 71,  // the program needs something that the emulator lacks
};

}  // namespace emulator
