#include "tools/metrics.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace tools {
namespace {

Ratio ratio(std::uint64_t part, std::uint64_t whole) {
  return {static_cast<double>(part), static_cast<double>(whole)};
}

/// Calls visit(index) for the source pixels that pixel (x, y) of `target` stands for.
template <class Visit>
void for_each_source(int x, int y, const support::Picture& target, std::size_t width,
                     std::size_t height, const Visit& visit) {
  const std::size_t left = x * width / target.width;
  const std::size_t top = y * height / target.height;
  const std::size_t right = std::max(left + 1, (x + 1) * width / target.width);
  const std::size_t bottom = std::max(top + 1, (y + 1) * height / target.height);
  for (std::size_t row = top; row < bottom; ++row) {
    for (std::size_t column = left; column < right; ++column) visit(row * width + column);
  }
}

}  // namespace

std::vector<Metric> frame_metrics(const ReportData& report) {
  const auto& maps = report.pixels;
  std::uint64_t requests = 0;
  std::uint64_t warp_requests = 0;
  for (std::size_t i = 0; i < maps.requests.size(); ++i) {
    requests += maps.requests[i];
    warp_requests += maps.warp_requests[i];
  }
  return {
      {"Branching rate",
       support::percent(report.totals.branching_rate()) + " overall; 100% is no divergence", true,
       [&maps](std::size_t i) { return ratio(maps.active_lanes[i], 32 * maps.requests[i]); }},
      {"Lane activity",
       support::percent(dvrprof::rate(requests, warp_requests)) +
           " overall; the share of its warp's requests",
       true, [&maps](std::size_t i) { return ratio(maps.requests[i], maps.warp_requests[i]); }},
      {"Requests", support::grouped(report.totals.requests) + " in all", false,
       [&maps](std::size_t i) { return ratio(maps.requests[i], 1); }}};
}

std::vector<Metric> allocation_metrics(const dvrprof::AllocationReport& allocation) {
  const auto& maps = allocation.pixels;
  const dvrprof::Totals& totals = allocation.totals;
  const std::string name = support::printable(allocation.name);
  const auto note = [](std::optional<double> rate, std::uint64_t whole, const std::string& unit) {
    return rate ? support::percent(rate) + " of " + support::grouped(whole) + ' ' + unit
                : "no " + unit;
  };
  return {{name + ": L1 hit rate", note(totals.l1_hit_rate(), totals.sectors, "sectors"), true,
           [&maps](std::size_t i) { return ratio(maps.l1_hits[i], maps.sectors[i]); }},
          {name + ": L2 hit rate",
           note(totals.l2_hit_rate(), totals.sectors - totals.l1_hits, "L1 misses"), true,
           [&maps](std::size_t i) {
             return ratio(maps.l2_hits[i], maps.sectors[i] - maps.l1_hits[i]);
           }}};
}

double round_up_scale(double count) {
  for (double power = 1;; power *= 10) {
    for (const int tenths : {10, 12, 16, 20, 24, 30, 40, 50, 60, 80}) {
      if (tenths * power / 10 >= std::max(count, 4.0)) return tenths * power / 10;
    }
  }
}

support::Picture draw_metric(const Metric& metric, const ReportData& frame, int width, int height,
                             const ColourMap& colours, double top) {
  support::Picture picture{width, height, {}};
  for (int i = 0; i < width * height; ++i) {
    Ratio sum{0, 0};
    for_each_source(i % width, i / width, picture, frame.width, frame.height,
                    [&](std::size_t pixel) {
                      const Ratio one = metric.at(pixel);
                      sum = {sum.part + one.part, sum.whole + one.whole};
                    });
    picture.pixels.push_back(sum.whole == 0 ? ColourMap::no_data
                                            : colours(sum.part / sum.whole / top));
  }
  return picture;
}

support::Picture resize(const support::Picture& picture, int width, int height) {
  support::Picture result{width, height, {}};
  for (int i = 0; i < width * height; ++i) {
    std::array<double, 3> sum{};
    double white = 0;
    for_each_source(i % width, i / width, result, picture.width, picture.height,
                    [&](std::size_t pixel) {
                      for (int c = 0; c < 3; ++c) sum[c] += picture.pixels[pixel][c];
                      white += 255;
                    });
    result.pixels.push_back(support::to_rgb(sum[0] / white, sum[1] / white, sum[2] / white));
  }
  return result;
}

}  // namespace tools
