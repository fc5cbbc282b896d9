#include "tools/views/pictures/canvas.hpp"

#include <fmt/format.h>
#include <stb_truetype.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace tools {

/// DejaVu Sans, which the build embeds so that the program needs no file beside it.
const char* embedded_font();

namespace {

const stbtt_fontinfo* font() {
  static const stbtt_fontinfo info = [] {
    stbtt_fontinfo loaded{};
    stbtt_InitFont(&loaded, reinterpret_cast<const unsigned char*>(embedded_font()), 0);
    return loaded;
  }();
  return &info;
}

bool spelt_out = false;

/// Decodes UTF-8. An invalid byte becomes U+FFFD, and a glyph that the font lacks "<U+XXXX>".
std::vector<int> code_points(const std::string& text) {
  std::vector<int> points;
  for (const char32_t point : utf8::utf8to32(utf8::replace_invalid(text))) {
    if (stbtt_FindGlyphIndex(font(), static_cast<int>(point)) != 0) {
      points.push_back(static_cast<int>(point));
      continue;
    }
    for (const char c : fmt::format("<U+{:04X}>", unsigned{point})) points.push_back(c);
    spelt_out = true;
  }
  return points;
}

float scale_for(const TextStyle& style) {
  return stbtt_ScaleForPixelHeight(font(), static_cast<float>(style.size));
}

float advance(int point, float scale) {
  int units = 0;
  stbtt_GetCodepointHMetrics(font(), point, &units, nullptr);
  return static_cast<float>(units) * scale;
}

float width_of(const std::vector<int>& points, float scale) {
  float width = 0;
  for (const int point : points) width += advance(point, scale);
  return width;
}

/// Fits text to `max_width` pixels by eliding its middle, since names often differ only at the
/// ends.
std::vector<int> shorten(std::vector<int> points, float scale, float max_width) {
  if (width_of(points, scale) <= max_width) return points;
  constexpr int ellipsis = 0x2026;
  float room = max_width - advance(ellipsis, scale);
  auto head = points.begin();
  auto tail = points.end();
  for (bool front = true; head != tail; front = !front) {
    room -= advance(front ? *head : tail[-1], scale);
    if (room < 0) break;
    front ? ++head : --tail;
  }
  points.insert(points.erase(head, tail), ellipsis);
  return points;
}

}  // namespace

Canvas::Canvas(int width, int height, io::Rgb background)
    : picture_{width, height,
               std::vector<io::Rgb>(static_cast<std::size_t>(width) * height, background)} {}

void Canvas::blend(int x, int y, io::Rgb colour, int coverage) {
  if (x < 0 || y < 0 || x >= picture_.width || y >= picture_.height) return;
  io::Rgb& pixel = picture_.at(x, y);
  for (int c = 0; c < 3; ++c) {
    pixel[c] =
        static_cast<std::uint8_t>((colour[c] * coverage + pixel[c] * (255 - coverage) + 127) / 255);
  }
}

void Canvas::fill(int x, int y, int width, int height, io::Rgb colour) {
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) blend(x + column, y + row, colour, 255);
  }
}

void Canvas::stroke(double x0, double y0, double x1, double y1, double thickness, io::Rgb colour) {
  const double dx = x1 - x0, dy = y1 - y0;
  const auto from = [&](double a, double b) {
    return static_cast<int>(std::min(a, b) - thickness);
  };
  const auto to = [&](double a, double b) { return static_cast<int>(std::max(a, b) + thickness); };
  for (int y = from(y0, y1); y <= to(y0, y1); ++y) {
    for (int x = from(x0, x1); x <= to(x0, x1); ++x) {
      const double px = x + 0.5 - x0, py = y + 0.5 - y0;
      const double t = std::clamp((px * dx + py * dy) / (dx * dx + dy * dy + 1e-9), 0.0, 1.0);
      const double cover = (thickness + 1) / 2 - std::hypot(px - t * dx, py - t * dy);
      if (cover > 0) blend(x, y, colour, static_cast<int>(255 * std::min(cover, 1.0)));
    }
  }
}

void Canvas::paste(int x, int y, const io::Picture& picture) {
  for (int row = 0; row < picture.height; ++row) {
    for (int column = 0; column < picture.width; ++column)
      blend(x + column, y + row, picture.at(column, row), 255);
  }
}

bool Canvas::has_spelt_out() { return spelt_out; }

int Canvas::measure(const std::string& text, const TextStyle& style) {
  return static_cast<int>(std::ceil(width_of(code_points(text), scale_for(style))));
}

void Canvas::write(int x, int y, const std::string& text, const TextStyle& style, int max_width) {
  const float scale = scale_for(style);
  int ascent = 0;
  stbtt_GetFontVMetrics(font(), &ascent, nullptr, nullptr);
  const int baseline = y + static_cast<int>(std::lround(static_cast<float>(ascent) * scale));
  float pen = 0;
  for (const int point : shorten(code_points(text), scale, static_cast<float>(max_width))) {
    const int whole = static_cast<int>(pen);
    int width = 0;
    int height = 0;
    int left = 0;
    int top = 0;
    unsigned char* const glyph =
        stbtt_GetCodepointBitmapSubpixel(font(), scale, scale, pen - static_cast<float>(whole), 0,
                                         point, &width, &height, &left, &top);
    for (int i = 0; glyph != nullptr && i < width * height; ++i) {
      blend(x + whole + left + i % width, baseline + top + i / width, style.colour, glyph[i]);
    }
    stbtt_FreeBitmap(glyph, nullptr);
    pen += advance(point, scale);
  }
}

}  // namespace tools
