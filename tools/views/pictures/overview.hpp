// The first picture: the verdict, and the few maps that lead to it.
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

/// The maps beside the render, as for MapChoice: the time, the idle lanes, and the most expensive
/// buffers. A report with no cost has its lanes and its traffic instead.
std::vector<std::string> overview_maps(const ReportData& report);

/// Several reports go one below the other.
io::Picture draw_overview(const std::vector<NamedReport>& reports, const PlotStyle& style);

}  // namespace tools
