// The command `dvrprof emulate`.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tools {

struct EmulateCommand {
  std::vector<std::string> program;  ///< With its arguments.
  /// The options that were given, by the end of their variable's name, such as SEED.
  std::map<std::string, std::string> options;
};

/// Replaces this process with the program, which finds the emulator in place of the CUDA runtime.
/// It throws if that cannot start.
[[noreturn]] void emulate(const EmulateCommand& command);

/// Sets the environment so that the programs which this process starts run in the emulator.
void use_emulator(const std::map<std::string, std::string>& options);

/// Likewise makes them load one of dvrprof's libraries before any other: "emulator" or "run".
void preload(const std::string& part);

}  // namespace tools
