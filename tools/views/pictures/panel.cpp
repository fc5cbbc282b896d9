#include "tools/views/pictures/panel.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace tools {

MapSize map_size(const ReportData& report, double side) {
  const double factor = side / std::max(report.width, report.height);
  return {std::max(24, static_cast<int>(std::lround(report.width * factor))),
          std::max(24, static_cast<int>(std::lround(report.height * factor)))};
}

io::Picture resize(const io::Picture& picture, MapSize size) {
  io::Picture result{size.width, size.height, {}};
  for (int i = 0; i < size.width * size.height; ++i) {
    std::array<double, 3> sum{};
    double white = 0;
    for_each_source(i, size.width, size.height, picture.width, picture.height,
                    [&](std::size_t pixel) {
                      for (int c = 0; c < 3; ++c) sum[c] += picture.pixels[pixel][c];
                      white += 255;
                    });
    result.pixels.push_back(io::to_rgb(sum[0] / white, sum[1] / white, sum[2] / white));
  }
  return result;
}

std::optional<io::Picture> image_of(const ReportData& report) {
  if (report.image.empty()) return std::nullopt;
  io::Picture picture{static_cast<int>(report.width), static_cast<int>(report.height), {}};
  for (const std::uint64_t colour : report.image) {
    const auto channel = [&](int shift) { return static_cast<std::uint8_t>(colour >> shift); };
    picture.pixels.push_back({channel(16), channel(8), channel(0)});
  }
  return picture;
}

void check_parts_exist(MetricKind::Of of, const std::vector<NamedReport>& reports,
                       const std::vector<std::string>& wanted) {
  const std::vector<std::string> known = part_names(of, reports);
  const auto unknown = std::find_if(wanted.begin(), wanted.end(), [&](const std::string& name) {
    return std::count(known.begin(), known.end(), name) == 0;
  });
  if (unknown == wanted.end()) return;
  const std::string what = of == MetricKind::counter      ? "counter"
                           : of == MetricKind::branch     ? "branch"
                           : of == MetricKind::loop       ? "loop"
                           : of == MetricKind::allocation ? "allocation"
                                                          : "map of time for";
  throw std::runtime_error(
      "there is no " + what + " \"" + *unknown + "\"; there are " +
      (known.empty() ? "none" : fmt::format("\"{}\"", fmt::join(known, "\", \""))));
}

Canvas blank_canvas(long long width, long long height) {
  if (width * height > 250'000'000) {
    throw std::runtime_error(
        fmt::format("the picture would have {}x{} pixels; lower --panel-size or choose fewer maps",
                    width, height));
  }
  return {static_cast<int>(width), static_cast<int>(height), {255, 255, 255}};
}

void paste_framed(Canvas& canvas, int x, int y, const io::Picture& picture) {
  canvas.fill(x - 1, y - 1, picture.width + 2, picture.height + 2, pale_ink);
  canvas.paste(x, y, picture);
}

}  // namespace tools
