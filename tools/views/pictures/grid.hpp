// Draws reports side by side: a column per report, and a row per map with a common colour scale.
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

io::Picture draw_grid(const std::vector<NamedReport>& reports, const PlotStyle& style);

}  // namespace tools
