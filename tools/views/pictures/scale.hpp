// Turns values into colours, and draws the key to them.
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

  /// NaN is no data.
  io::Picture paint(const std::vector<double>& values, int width, int height) const;

  /// A bar with ticks and, for rates, the colour of no data. `unit` is the height of a line of
  /// text, and the bar takes two.
  void draw_bar(Canvas& canvas, int x, int y, int width, int unit) const;
};

/// The least of 1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6 and 8 times a power of ten that is at least
/// `count` and at least 4.
double round_up_scale(double count);

/// A scale for counts that ends at the 99th percentile of those above 0, so that a few outliers do
/// not leave all else dark.
Scale fitted_scale(const ColourMap& colours, std::vector<double> values);

/// "97.5%" or "1.23M"; "no data" for none.
std::string short_figure(std::optional<double> value, bool is_rate);

}  // namespace tools
