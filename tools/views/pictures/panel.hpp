// Options and drawing helpers common to the layouts of `dvrprof plot`.
#pragma once

#include <optional>

#include "tools/reports/metrics.hpp"
#include "tools/reports/report_set.hpp"
#include "tools/views/pictures/scale.hpp"

namespace tools {

struct PlotStyle {
  ColourMap colours = ColourMap::uniform();
  /// The longer side of each map, in pixels; 0 lets the layout choose.
  int panel_size = 0;

  bool loops = false;  ///< Draw only the charts of loops, with a curve for each report.

  // Options of the sheet, which has all maps of a report.
  bool full = false;  ///< Draw the sheet instead of the overview.
  int columns = 6;
  std::vector<std::string> allocations;  ///< Allocations to draw; empty for all with loads.

  // Options of the grid, which has a column for each report.
  std::vector<std::string> maps;  ///< A row each: a MapChoice name, or "image".
  bool difference = false;        ///< Subtract the first report's map from the others.
  bool fit = false;               ///< Fit the colour scale to the values, ignoring outliers.
  bool logarithmic = false;       ///< Use a logarithmic scale for counts.
};

struct MapSize {
  int width, height;
};

/// The frame's size scaled so that its longer side is `side` pixels. Neither side is below 24.
MapSize map_size(const ReportData& report, double side);

/// Resizes with a box filter: pixels are repeated when enlarging, and averaged when shrinking.
io::Picture resize(const io::Picture& picture, MapSize size);

/// The rendered image stored in the report, if there is one.
std::optional<io::Picture> image_of(const ReportData& report);

/// Checks that each name in `wanted` is an allocation, counter, branch or loop (as `of` says) in
/// some report. Otherwise throws, with the valid names.
void check_parts_exist(MetricKind::Of of, const std::vector<NamedReport>& reports,
                       const std::vector<std::string>& wanted);

/// A white canvas. Throws if it would exceed 250 million pixels.
Canvas blank_canvas(long long width, long long height);

/// Pastes a picture with a grey border, since afmhot's top colour is the background's white.
void paste_framed(Canvas& canvas, int x, int y, const io::Picture& picture);

/// Draws a Section for each report, one below the other. Each draw() also gets `more`.
template <class Section, class... More>
io::Picture draw_sections(const std::vector<NamedReport>& reports, const PlotStyle& style,
                          More... more) {
  std::vector<Section> sections;
  int width = 0;
  long long height = 0;
  for (const NamedReport& source : reports) {
    width = std::max(width, sections.emplace_back(source, style).width());
    height += sections.back().height();
  }
  Canvas canvas = blank_canvas(width, height);
  int top = 0;
  for (const Section& section : sections) {
    section.draw(canvas, top, more...);
    top += section.height();
  }
  return canvas.picture();
}

}  // namespace tools
