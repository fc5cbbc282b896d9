// Draws rectangles, lines, pictures and text into an RGB image, clipped to its bounds.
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
  /// Draws an antialiased line. The centre of the top left pixel is (0.5, 0.5).
  void stroke(double x0, double y0, double x1, double y1, double thickness, io::Rgb colour);
  void paste(int x, int y, const io::Picture& picture);

  /// Draws a line of UTF-8 with its top left corner at (x, y). Text wider than `max_width` pixels
  /// has its middle elided.
  void write(int x, int y, const std::string& text, const TextStyle& style, int max_width);

  static int measure(const std::string& text, const TextStyle& style);

  /// Whether any character so far was missing from the font, and so was drawn as <U+XXXX>.
  static bool has_spelt_out();

  const io::Picture& picture() const { return picture_; }

 private:
  void blend(int x, int y, io::Rgb colour, int coverage);

  io::Picture picture_;
};

}  // namespace tools
