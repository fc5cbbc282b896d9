// The charts of a DVRPROF_LOOP: utilisation over time, iterations by idle lanes, and predictions.
#pragma once

#include "tools/views/pictures/chart.hpp"
#include "tools/views/pictures/panel.hpp"

namespace tools {

/// `versions` holds the named loop from each report, or null where a report lacks it. The chart of
/// predictions uses the first version that has any.
std::vector<Chart> loop_charts(const std::string& name,
                               const std::vector<const dvrprof::LoopReport*>& versions);

/// Draws a row of charts for each loop. Throws if the reports have no loop.
io::Picture draw_loops(const std::vector<NamedReport>& sources, const PlotStyle& style);

}  // namespace tools
