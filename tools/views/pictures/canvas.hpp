// Draws rectangles, lines, pictures and text. Whatever falls outside is clipped.
#pragma once

#include <string>

#include "io/png.hpp"

namespace tools {

constexpr io::Rgb ink = {24, 26, 32};
constexpr io::Rgb pale_ink = {88, 92, 102};
constexpr io::Rgb alarm_ink = {200, 30, 30};

struct TextStyle {
  int size;  ///< The height of a line in pixels.
  io::Rgb colour;
};

class Canvas {
 public:
  Canvas(int width, int height, io::Rgb background);

  void fill(int x, int y, int width, int height, io::Rgb colour);
  /// Coordinates are continuous, so the middle of the first pixel is (0.5, 0.5).
  void stroke(double x0, double y0, double x1, double y1, double thickness, io::Rgb colour);
  void paste(int x, int y, const io::Picture& picture);

  /// One line of UTF-8, with its top left corner at (x, y). What exceeds `max_width` is cut from
  /// its middle.
  void write(int x, int y, const std::string& text, const TextStyle& style, int max_width);

  static int measure(const std::string& text, const TextStyle& style);

  /// Whether any text so far had a character that the font lacks. Those are written as their codes.
  static bool has_spelt_out();

  const io::Picture& picture() const { return picture_; }

 private:
  void blend(int x, int y, io::Rgb colour, int coverage);

  io::Picture picture_;
};

}  // namespace tools
