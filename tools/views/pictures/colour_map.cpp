#include "tools/views/pictures/colour_map.hpp"

#include <algorithm>
#include <cmath>

#include "tools/views/pictures/viridis.hpp"

namespace tools {
namespace {

using Channels = std::array<double, 3>;

/// Converts Oklab to linear sRGB, with the matrices published by Björn Ottosson (2020).
Channels oklab_to_linear(const Channels& colour) {
  const auto [lightness, a, b] = colour;
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s,
          -1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s,
          -0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s};
}

double encode_srgb(double linear) {
  return linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
}

}  // namespace

ColourMap ColourMap::uniform() {
  ColourMap map;
  for (std::size_t i = 0; i < map.table_.size(); ++i) {
    const auto byte = [&](int shift) { return static_cast<std::uint8_t>(viridis[i] >> shift); };
    map.table_[i] = {byte(16), byte(8), byte(0)};
  }
  return map;
}

ColourMap ColourMap::afmhot() {
  ColourMap map;
  for (std::size_t i = 0; i < map.table_.size(); ++i) {
    const double twice = 2 * static_cast<double>(i) / 255;
    map.table_[i] = io::to_rgb(twice, twice - 0.5, twice - 1);
  }
  return map;
}

ColourMap ColourMap::diverging() {
  ColourMap map;
  for (std::size_t i = 0; i < map.table_.size(); ++i) {
    const double t = std::abs(static_cast<double>(i) / 127.5 - 1);
    const double chroma = t * (0.3 - 0.18 * t);
    const double hue = i < 128 ? 4.4 : 0.85;  // radians
    const Channels rgb =
        oklab_to_linear({0.99 - 0.55 * t, chroma * std::cos(hue), chroma * std::sin(hue)});
    map.table_[i] = io::to_rgb(encode_srgb(rgb[0]), encode_srgb(rgb[1]), encode_srgb(rgb[2]));
  }
  return map;
}

io::Rgb ColourMap::operator()(double value) const {
  return table_[std::lround(std::clamp(value, 0.0, 1.0) * 255)];
}

}  // namespace tools
