// Sets reports side by side: a column for each, and a row with one scale for each map.
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

io::Picture draw_grid(const std::vector<NamedReport>& reports, const PlotStyle& style);

}  // namespace tools
