// The charts of a DVRPROF_LOOP: utilisation over time, iterations by idle lanes, and predictions.
#pragma once

#include "tools/views/pictures/chart.hpp"
#include "tools/views/pictures/panel.hpp"

namespace tools {

/// `versions` has the loop of each report, or null. The predictions are the first that there are.
std::vector<Chart> loop_charts(const std::string& name,
                               const std::vector<const dvrprof::LoopReport*>& versions);

/// A row of charts for each loop. Throws if there is none.
io::Picture draw_loops(const std::vector<NamedReport>& sources, const PlotStyle& style);

}  // namespace tools
