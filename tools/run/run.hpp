// Runs a program with the recording library in it, and makes sure that a report comes of that.
#pragma once

#include <string>
#include <vector>

#include "tools/import/import_settings.hpp"

namespace tools {

struct RunCommand {
  std::vector<std::string> program;
  std::string output, saved_trace;
  std::string
      capture;  ///< "emulator", "instrumented", or empty to choose by whether there is a GPU.
  std::string gpu;
  std::string launches;  ///< FIRST[-LAST]
  std::string image;     ///< BUFFER[:FORMAT]
  std::vector<std::string> labels;
  std::uint32_t threads = 0;
  ImportSettings import;
};

struct RunResult {
  int status;           ///< The program's, as a shell gives it.
  std::string summary;  ///< Empty if no report was written.
};

/// Throws for bad input, and if a program that ended well left nothing to report.
RunResult run(const RunCommand& command);

}  // namespace tools
