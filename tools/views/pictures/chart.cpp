#include "tools/views/pictures/chart.hpp"

#include <algorithm>

namespace tools {

io::Rgb curve_colour(std::size_t index) {
  // After Okabe and Ito's palette, which colour-blind readers can tell apart.
  constexpr std::array<io::Rgb, 8> colours = {{{0, 114, 178},
                                               {213, 94, 0},
                                               {0, 158, 115},
                                               {204, 121, 167},
                                               {230, 159, 0},
                                               {86, 180, 233},
                                               {0, 0, 0},
                                               {140, 140, 140}}};
  return colours[index % colours.size()];
}

void Chart::draw(Canvas& canvas, int x, int y, int width, int height, int unit) const {
  constexpr io::Rgb rule = {222, 224, 230};
  const TextStyle minor{unit * 17 / 20, pale_ink};
  canvas.write(x, y, title, {unit * 11 / 10, ink}, width);
  canvas.write(x, y + unit * 5 / 4, note, minor, width);
  const int left = x + unit * 5 / 2, right = x + width - unit;
  const int top = y + 3 * unit, bottom = y + height - unit * 3 / 2;
  const auto column = [&](double at) { return left + std::clamp(at, 0.0, 1.0) * (right - left); };
  const auto row = [&](double at) { return bottom - std::clamp(at, 0.0, 1.0) * (bottom - top); };
  for (const Tick& tick : up) {
    const auto at = static_cast<int>(row(tick.at));
    canvas.fill(left, at, right - left, 1, rule);
    canvas.write(left - unit / 4 - Canvas::measure(tick.text, minor), at - minor.size / 2,
                 tick.text, minor, width);
  }
  for (const Tick& tick : across) {
    const auto at = static_cast<int>(column(tick.at));
    canvas.fill(at, top, 1, bottom - top, rule);
    canvas.write(at - Canvas::measure(tick.text, minor) / 2, bottom + unit / 4, tick.text, minor,
                 width);
  }
  int key_top = bottom - unit / 4;
  for (auto curve = curves.rbegin(); curve != curves.rend(); ++curve) {
    for (std::size_t i = 0; i < curve->points.size(); ++i) {
      const auto [x0, y0] = curve->points[i == 0 ? 0 : i - 1];
      const auto [x1, y1] = curve->points[i];
      canvas.stroke(column(x0), row(y0), column(x1), row(y1), unit / 8.0, curve->colour);
    }
    if (curve->key.empty()) continue;
    key_top -= unit;
    canvas.write(right - unit / 2 - Canvas::measure(curve->key, minor), key_top, curve->key,
                 {minor.size, curve->colour}, right - left);
  }
}

}  // namespace tools
