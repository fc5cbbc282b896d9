#include "tools/views/pictures/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text.hpp"

namespace tools {
namespace {

std::string three_digits(double value) {
  std::size_t thousands = 0;
  for (; std::abs(value) >= 999.5 && thousands < 6; ++thousands) value /= 1000;
  return fmt::format("{:.3g}{}", value, thousands == 0 ? "" : std::string{" kMGTPE"[thousands]});
}

/// A logarithmic scale draws smaller magnitudes as 0.
double least_of(const Scale& scale) {
  return scale.low > 0 ? scale.low : scale.high / logarithmic_range;
}

/// The value in the units in which the scale is linear.
double transformed(const Scale& scale, double value) {
  if (!scale.logarithmic) return value;
  return std::copysign(std::log(std::max(1.0, std::abs(value) / least_of(scale))), value);
}

/// The value at a fraction of the colour bar.
double value_at(const Scale& scale, int step, int steps) {
  const double at =
      (transformed(scale, scale.low) * (steps - step) + transformed(scale, scale.high) * step) /
      steps;
  if (!scale.logarithmic || (at == 0 && scale.low < 0)) return at;
  return std::copysign(std::exp(std::abs(at)) * least_of(scale), at);
}

}  // namespace

io::Picture Scale::paint(const std::vector<double>& values, int width, int height) const {
  io::Picture picture{width, height, {}};
  const double start = transformed(*this, low), length = transformed(*this, high) - start;
  for (const double value : values) {
    const double place = (transformed(*this, value) - start) / length;
    picture.pixels.push_back(std::isnan(value) ? ColourMap::no_data : colours(place));
  }
  return picture;
}

void Scale::draw_bar(Canvas& canvas, int x, int y, int width, int unit) const {
  const TextStyle small{unit * 17 / 20, pale_ink};
  const int thickness = unit * 2 / 3;
  const int label_top = y + thickness + unit / 3;
  const int swatch = Canvas::measure("no data", small);
  const int length = width - (is_rate ? swatch + unit : 0);
  canvas.fill(x, y, length, thickness, pale_ink);
  for (int i = 1; i < length - 1; ++i)
    canvas.fill(x + i, y + 1, 1, thickness - 2, colours((i - 1.0) / (length - 3)));
  const int steps = length < 14 * unit ? 2 : 4;
  for (int step = 0; step <= steps; ++step) {
    const int at = (length - 1) * step / steps;
    const double value = value_at(*this, step, steps);
    const std::string label = std::string(clips && step == steps          ? "≥"
                                          : clips && step == 0 && low < 0 ? "≤"
                                                                          : "") +
                              (low < 0 && value > 0 ? "+" : "") +
                              (is_rate ? three_digits(value * 100) + '%' : three_digits(value));
    const int room = Canvas::measure(label, small);
    canvas.fill(x + at, y + thickness, 1, unit / 4, pale_ink);
    canvas.write(x + std::max(0, std::min(at - room / 2, length - room)), label_top, label, small,
                 room);
  }
  if (!is_rate) return;
  canvas.fill(x + width - swatch, y, swatch, thickness, ColourMap::no_data);
  canvas.write(x + width - swatch, label_top, "no data", small, swatch);
}

double round_up_scale(double count) {
  for (double power = 1;; power *= 10) {
    for (const int tenths : round_tenths) {
      if (tenths * power / 10 >= std::max(count, 4.0)) return tenths * power / 10;
    }
  }
}

Scale fitted_scale(const ColourMap& colours, std::vector<double> values) {
  values.erase(
      std::remove_if(values.begin(), values.end(), [](double value) { return !(value > 0); }),
      values.end());
  if (values.empty()) return {colours, 0, 1, false};
  std::sort(values.begin(), values.end());
  // Scale up before rounding: round_up_scale() returns at least 4, and times can be far below 1.
  constexpr double finer = 1e6;
  const double high = round_up_scale(values[values.size() * 99 / 100] * finer) / finer;
  return {colours, 0, high, false, false, values.back() > high};
}

std::string short_figure(std::optional<double> value, bool is_rate) {
  return !value ? "no data" : is_rate ? io::percent(value) : three_digits(*value);
}

}  // namespace tools
