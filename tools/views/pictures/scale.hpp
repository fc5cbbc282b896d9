// Maps values to colours, and draws the colour bar.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tools/views/pictures/canvas.hpp"
#include "tools/views/pictures/colour_map.hpp"

namespace tools {

// The viewer's scales get these two from the page, so that its colours are those of a plot.
/// A logarithmic scale that takes in 0 tells values apart down to its largest magnitude over this.
constexpr double logarithmic_range = 1e4;
/// The top of a scale is one of these tenths, times a power of ten.
constexpr std::array<int, 10> round_tenths = {10, 12, 16, 20, 24, 30, 40, 50, 60, 80};

struct Scale {
  ColourMap colours;
  double low, high;
  bool is_rate;
  bool logarithmic = false;
  bool clips = false;  ///< Some values lie beyond `high`.

  /// Colours a map of `width` x `height` values. NaN gets the no-data grey.
  io::Picture paint(const std::vector<double>& values, int width, int height) const;

  /// Draws the colour bar with its ticks and, for rates, a no-data swatch. `unit` is the height of
  /// a line of text in pixels; the bar is two such lines high.
  void draw_bar(Canvas& canvas, int x, int y, int width, int unit) const;
};

/// Rounds the top of a scale up to `round_tenths`. The result is at least 4.
double round_up_scale(double count);

/// A colour scale from 0 to the 99th percentile of the positive values, so that a few outliers do
/// not leave the rest of the map dark.
Scale fitted_scale(const ColourMap& colours, std::vector<double> values);

/// Formats a rate as "97.5%", a count as "1.23M", and nullopt as "no data".
std::string short_figure(std::optional<double> value, bool is_rate);

}  // namespace tools
