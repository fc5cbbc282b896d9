// The options and the result of `dvrprof run` and `dvrprof try`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/readers/import_settings.hpp"

namespace tools {

struct RunCommand {
  std::vector<std::string> program;
  std::string output = "frame.dvrprof", saved_trace;
  std::string
      capture;  ///< "emulator", "instrumented", or empty to choose by whether there is a GPU.
  std::string gpu;
  std::string launches;      ///< FIRST[-LAST], or "all"
  std::uint64_t frame = 0;   ///< Counted from 1, or 0 for the default.
  std::uint32_t sample = 0;  ///< See RunSettings::sample_period.
  std::string image;         ///< BUFFER[:FORMAT]
  std::vector<std::string> labels;
  std::uint32_t threads = 0;
  ImportSettings import;
  std::optional<std::uint16_t> live_port;  ///< Of --live. With 0 the system picks one.
  bool times = true;                       ///< Measures the launches, on a GPU.
  bool counts = true;                      ///< Reads the GPU's counters, where it can.
  bool tries = false;  ///< The command is `dvrprof try`, whose `output` may be empty.
};

struct RunResult {
  /// The program's exit status, or 2 if that is 0 and there are `problems`. So 0 means
  /// that the outputs are where they were asked for, and are of this run.
  int status = 0;
  std::string written;  ///< The path of the report, or empty if none was written.
  std::vector<std::string> problems;
};

}  // namespace tools
