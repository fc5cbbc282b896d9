// What sheets and grids share.
#pragma once

#include <optional>

#include "tools/reports/metrics.hpp"
#include "tools/reports/report_set.hpp"
#include "tools/views/pictures/scale.hpp"

namespace tools {

struct PlotStyle {
  ColourMap colours = ColourMap::uniform();
  /// The longer side of a map. 0: near the frame's.
  int panel_size = 0;

  bool loops = false;  ///< Draw only the charts of loops, with a curve for each report.

  // Of a sheet.
  bool full = false;  ///< Draw a sheet, and not the overview.
  int columns = 6;
  std::vector<std::string> allocations;  ///< Empty: all that had loads.

  // Of a grid.
  std::vector<std::string> maps;  ///< As for MapChoice, or "image".
  bool difference = false;        ///< From the first report.
  bool fit = false;               ///< Scales of rates leave out what hardly any pixel has.
  bool logarithmic = false;       ///< For counts.
};

struct MapSize {
  int width, height;
};

/// With `side` as the longer one. A frame that is only a strip is stretched until it can be seen.
MapSize map_size(const ReportData& report, double side);

/// Pixels are repeated or averaged.
io::Picture resize(const io::Picture& picture, MapSize size);

/// The rendered frame that the report carries.
std::optional<io::Picture> image_of(const ReportData& report);

/// Throws, and lists the names, unless some report has each of these allocations.
void check_parts_exist(MetricKind::Of of, const std::vector<NamedReport>& reports,
                       const std::vector<std::string>& wanted);

/// A white one, or an error if it would be absurdly large.
Canvas blank_canvas(long long width, long long height);

/// With a frame around it, since afmhot ends in the white of the paper.
void paste_framed(Canvas& canvas, int x, int y, const io::Picture& picture);

}  // namespace tools
