// The options of dvrprof view.
#pragma once

#include <string>
#include <vector>

#include "tools/views/timeline.hpp"

namespace tools {

struct ViewCommand {
  std::vector<std::string> reports;
  std::string output;
  bool with_sources = false;
  std::vector<std::string> source_folders;
  std::string trace;  ///< The path of the first report's trace, or empty.
  std::vector<Pixel> pixels;
};

}  // namespace tools
