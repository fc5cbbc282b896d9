#pragma once

#include <array>
#include <string>
#include <vector>

#include "tools/views/pictures/canvas.hpp"

namespace tools {

/// A line chart. Positions of ticks and points run from 0 to 1 on both axes.
struct Chart {
  struct Tick {
    double at;
    std::string text;
  };
  struct Curve {
    io::Rgb colour;
    std::vector<std::array<double, 2>> points;
    std::string key{};  ///< The curve's entry in the legend; empty for none.
  };

  std::string title, note;
  std::vector<Tick> across, up;
  std::vector<Curve> curves{};

  /// Draws the chart into a rectangle. `unit` is the height of a line of text, in pixels.
  void draw(Canvas& canvas, int x, int y, int width, int height, int unit) const;
};

/// The colour of a chart's curve number `index`. Colours repeat after eight.
io::Rgb curve_colour(std::size_t index);

}  // namespace tools
