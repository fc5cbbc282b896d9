// dvrprof plot
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

struct PlotCommand {
  std::vector<std::string> reports;
  std::vector<std::string> images;  ///< None, or one for each report, in place of its own.
  std::string output;
  PlotStyle style;
};

void plot(const PlotCommand& command);

}  // namespace tools
