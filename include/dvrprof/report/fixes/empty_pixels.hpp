// The fix for work on pixels that keep the background colour. It needs the image, which is attached
// only after the frame has been modelled, so it works from the cost map instead of the demands.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "dvrprof/report/fixes/advisor.hpp"
#include "dvrprof/report/limits.hpp"

namespace dvrprof::detail {

/// The image's background colour, which is taken to be that of most of its corners.
inline u64 background_of(const ReportData& report) {
  const PixelMap& image = report.image;
  std::array<u64, 4> corners = {image[0], image[report.width - 1],
                                image[image.size() - report.width], image[image.size() - 1]};
  std::sort(corners.begin(), corners.end());
  return corners[0] == corners[1] ? corners[0] : corners[2];
}

/// Advises skipping empty space. Only skipping a whole warp saves time, so it judges 8x4 tiles.
inline std::optional<Finding> skip_empty_pixels(const ReportData& report) {
  if (!report.cost || report.image.empty() || report.cost->seconds <= 0) return std::nullopt;
  struct Tile {
    double seconds = 0;
    bool is_empty = true;
  };
  const u64 background = background_of(report), columns = divide_up(report.width, 8);
  std::vector<Tile> tiles(columns * divide_up(report.height, 4));
  const auto tile_at = [&](u32 x, u32 y) -> Tile& { return tiles[y / 4 * columns + x / 8]; };
  for (u32 y = 0; y < report.height; ++y) {
    for (u32 x = 0; x < report.width; ++x) {
      if (report.image[u64{y} * report.width + x] != background) tile_at(x, y).is_empty = false;
    }
  }
  for_each_nonzero_pixel(report.pixels.cost, report.width, [&](u32 x, u32 y, u64 picoseconds) {
    tile_at(x, y).seconds += real(picoseconds) * 1e-12;
  });
  double filled = 0, of_filled = 0, cheapest = report.cost->seconds;
  for (const Tile& tile : tiles) {
    filled += tile.is_empty ? 0 : 1;
    of_filled += tile.is_empty ? 0 : tile.seconds;
    if (tile.is_empty) cheapest = std::min(cheapest, tile.seconds);
  }
  if (filled == 0) return std::nullopt;
  // An empty tile that takes less time than this is taken to be skipped by the renderer already.
  // The cheapest such tile gives the time that any tile would still take once skipped.
  const double expensive = of_filled / filled / 4;
  double wasted = 0;
  for (const Tile& tile : tiles) {
    if (tile.is_empty && tile.seconds > expensive)
      wasted += tile.seconds - (cheapest < expensive ? cheapest : 0);
  }

  // The fix saves neither the launches' overhead nor their longest blocks.
  constexpr double power = 3;
  const CostReport& cost = *report.cost;
  const auto of = [&](const char* unit) {
    return cost.units.count(unit) != 0 ? cost.units.at(unit) : 0;
  };
  const double running = cost.seconds - of("launch"), longest = cost.least_seconds - of("launch");
  const double even = running - of("tail"), share = wasted / cost.seconds;
  if (even <= 0 || longest < 0 || share > 1) return std::nullopt;
  const double kept =
      overlapped(even * (1 - share), longest, power) / overlapped(even, longest, power);
  Finding finding;
  finding.share = (1 - kept) * running / cost.seconds;
  finding.at_most = true;
  if (!Advisor::is_worth_it(finding.share, true)) return std::nullopt;
  finding.rule = "empty";
  finding.title = "Rays are traced for pixels that stay empty";
  finding.evidence = percent(share) + " of the " + time_name(cost) +
                     " goes to tiles that have only the background's colour.";
  finding.advice =
      "Skip empty space: clip the rays to tighter bounds, or test a coarse grid of what is visible "
      "first.";
  const auto most_expensive =
      std::max_element(cost.lines.begin(), cost.lines.end(),
                       [](const LineCost& a, const LineCost& b) { return a.seconds < b.seconds; });
  if (most_expensive != cost.lines.end()) {
    finding.file = most_expensive->file;
    finding.line = most_expensive->line;
    finding.callers = most_expensive->callers;
  }
  PixelMap of_background(report.image.size());
  MapPages::for_each_nonzero(report.pixels.cost, [&](u64 pixel, u64 picoseconds) {
    if (report.image[pixel] == background) of_background.set(pixel, picoseconds);
  });
  HotRegion weights(report.width, report.height);
  weights.add(of_background);
  finding.region = weights.find();
  return finding;
}

}  // namespace dvrprof::detail
