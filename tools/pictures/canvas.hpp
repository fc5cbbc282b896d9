// Draws rectangles, lines, pictures and text. Whatever falls outside is clipped.
#pragma once

#include <string>

#include "support/png.hpp"

namespace tools {

constexpr support::Rgb ink = {24, 26, 32};
constexpr support::Rgb pale_ink = {88, 92, 102};
constexpr support::Rgb alarm_ink = {200, 30, 30};

struct TextStyle {
  int size;  ///< The height of a line in pixels.
  support::Rgb colour;
};

class Canvas {
 public:
  Canvas(int width, int height, support::Rgb background);

  void fill(int x, int y, int width, int height, support::Rgb colour);
  /// Coordinates are continuous, so the middle of the first pixel is (0.5, 0.5).
  void stroke(double x0, double y0, double x1, double y1, double thickness, support::Rgb colour);
  void paste(int x, int y, const support::Picture& picture);

  /// One line of UTF-8, with its top left corner at (x, y). What exceeds `max_width` is cut from
  /// its middle.
  void write(int x, int y, const std::string& text, const TextStyle& style, int max_width);

  static int measure(const std::string& text, const TextStyle& style);

  const support::Picture& picture() const { return picture_; }

 private:
  void blend(int x, int y, support::Rgb colour, int coverage);

  support::Picture picture_;
};

}  // namespace tools
