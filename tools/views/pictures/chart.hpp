// A line chart.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "tools/views/pictures/canvas.hpp"

namespace tools {

/// Places on an axis run from 0 to 1.
struct Chart {
  struct Tick {
    double at;
    std::string text;
  };
  struct Curve {
    io::Rgb colour;
    std::vector<std::array<double, 2>> points;
    std::string key{};  ///< Written in the chart's corner, if it is not empty.
  };

  std::string title, note;
  std::vector<Tick> across, up;
  std::vector<Curve> curves{};

  /// Fills the rectangle. `unit` is the height of a line of text.
  void draw(Canvas& canvas, int x, int y, int width, int height, int unit) const;
};

/// They repeat after eight.
io::Rgb curve_colour(std::size_t index);

}  // namespace tools
