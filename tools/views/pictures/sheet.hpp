// The sheet of `dvrprof plot --full`: all maps of each report, with labels.
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

/// Draws a section for each report, one below the other. Their request maps share one colour scale.
io::Picture draw_sheet(const std::vector<NamedReport>& sources, const PlotStyle& style);

}  // namespace tools
