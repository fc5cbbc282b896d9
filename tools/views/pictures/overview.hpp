// The overview, which `dvrprof plot` draws by default: the verdict and the maps that explain it.
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

/// The overview's maps, named as for MapChoice: time, idle lanes, and the most expensive buffers.
/// For a report with no modelled time: branching rate, requests, and bytes from L2 by buffer.
std::vector<std::string> overview_maps(const ReportData& report);

/// Draws the overview of each report, one below the other.
io::Picture draw_overview(const std::vector<NamedReport>& reports, const PlotStyle& style);

}  // namespace tools
