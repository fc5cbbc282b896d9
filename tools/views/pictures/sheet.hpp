// Lays the maps of reports out on one labelled sheet.
#pragma once

#include "tools/views/pictures/panel.hpp"

namespace tools {

/// A section for each report, one below the other. Requests have one scale throughout.
io::Picture draw_sheet(const std::vector<NamedReport>& sources, const PlotStyle& style);

}  // namespace tools
