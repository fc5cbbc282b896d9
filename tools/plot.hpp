// dvrprof plot
#pragma once

#include <string>
#include <vector>

#include "tools/sheet.hpp"

namespace tools {

struct PlotCommand {
  std::vector<std::string> reports;
  std::vector<std::string> images;  ///< None, or one for each report.
  std::string output;
  SheetStyle style;
};

void plot(const PlotCommand& command);

}  // namespace tools
