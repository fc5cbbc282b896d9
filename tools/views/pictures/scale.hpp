// Maps values to colours, and draws the colour bar.
#pragma once

#include <optional>
#include <vector>

#include "tools/views/pictures/canvas.hpp"
#include "tools/views/pictures/colour_map.hpp"

namespace tools {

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

/// Rounds the top of a scale up to 1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6 or 8 times a power of ten. The
/// result is at least 4.
double round_up_scale(double count);

/// A colour scale from 0 to the 99th percentile of the positive values, so that a few outliers do
/// not leave the rest of the map dark.
Scale fitted_scale(const ColourMap& colours, std::vector<double> values);

/// Formats a rate as "97.5%", a count as "1.23M", and nullopt as "no data".
std::string short_figure(std::optional<double> value, bool is_rate);

}  // namespace tools
