// Lays the maps of reports out on one labelled sheet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/metrics.hpp"

namespace tools {

struct SheetSource {
  std::string name;
  ReportData report;
  std::optional<support::Picture> render;
};

struct SheetStyle {
  ColourMap colours = ColourMap::uniform();
  int columns = 6;
  /// The longer side of a map. 0: the frame's, doubled or divided until it is from 320 to 640.
  int panel_size = 0;
  /// Names of the allocations to draw. Empty: all that had loads.
  std::vector<std::string> allocations;
};

/// A section for each report, one below the other. Requests have one scale throughout.
support::Picture draw_sheet(const std::vector<SheetSource>& sources, const SheetStyle& style);

}  // namespace tools
