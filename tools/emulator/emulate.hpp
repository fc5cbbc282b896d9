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

}  // namespace tools
