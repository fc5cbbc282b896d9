// 8-bit RGB pictures as PNG files, for the examples and the tools.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace io {

using Rgb = std::array<std::uint8_t, 3>;

struct Picture {
  int width = 0, height = 0;
  std::vector<Rgb> pixels;  ///< Row-major, with row 0 on top.

  Rgb& at(int x, int y) { return pixels[static_cast<std::size_t>(y) * width + x]; }
  const Rgb& at(int x, int y) const { return pixels[static_cast<std::size_t>(y) * width + x]; }
};

/// Converts channels from the range 0 to 1 into bytes. Values outside it are clamped.
Rgb to_rgb(double red, double green, double blue);

/// Replaces the file in one step, or throws and leaves it as it was.
void write_png(const Picture& picture, const std::string& path);

/// Reads a PNG file of at most 2^26 pixels.
Picture read_png(const std::string& path);

/// The largest allocation that stb_image may make, in bytes. Without a limit it inflates any amount
/// of data, whatever the picture's size.
inline thread_local std::size_t png_block_limit = 0;

}  // namespace io
