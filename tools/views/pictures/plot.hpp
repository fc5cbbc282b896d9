// Runs `dvrprof plot`: loads reports and draws their maps into a PNG.
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

struct PlotCommand {
  std::vector<std::string> reports;
  std::vector<std::string> images;  ///< PNGs that replace the renders: none, or one per report.
  std::string output;
  PlotStyle style;
};

void plot(const PlotCommand& command);

}  // namespace tools
