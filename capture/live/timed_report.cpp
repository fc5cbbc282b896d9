#include "capture/live/timed_report.hpp"

#include "dvrprof/report/measured.hpp"

namespace run {
namespace {

/// Returns the seconds that the map has got.
double add_to_map(const ClockedLaunch& launch, u32 width, dvrprof::PixelMap& map) {
  double cycles = 0, mapped = 0;
  for (const WarpClocks& warp : launch.warps) cycles += real(warp.cycles());
  for (size_t i = 0; cycles > 0 && i < launch.warps.size(); ++i) {
    const Tile& area = launch.place->areas[i];
    if (area.is_empty()) continue;
    const double seconds = launch.seconds * real(launch.warps[i].cycles()) / cycles;
    const u64 pixels = u64{area.width} * area.height;
    // A pixel of a fast frame has only a few picoseconds, so the remainder is handed out too.
    const u64 all = std::llround(seconds * picoseconds_per_second), each = all / pixels;
    u64 rest = all % pixels;
    for (u64 y = area.y; y < area.y + area.height; ++y) {
      for (u64 x = area.x; x < area.x + area.width; ++x)
        map.add(y * width + x, each + (rest != 0 ? (--rest, 1) : 0));
    }
    mapped += seconds;
  }
  return mapped;
}

}  // namespace

dvrprof::Report make_timed_report(const FrameLayout& layout,
                                  const std::vector<ClockedLaunch>& launches,
                                  const Picture* picture) {
  dvrprof::Report report;
  report.width = layout.size.width;
  report.height = layout.size.height;
  report.gpu = layout.gpu;
  const dvrprof::PixelMap zeros(u64{report.width} * report.height);
  for_each_count(report.pixels, [&](const Quantity& entry, dvrprof::PixelMap& map) {
    if (entry.per != Per::time) map = zeros;
  });
  dvrprof::MeasuredReport& measured = report.measured.emplace();
  measured.pixels.time = zeros;
  for (const ClockedLaunch& launch : launches) {
    add_pass_time(measured.passes, {launch.name, launch.seconds});
    measured.seconds += launch.seconds;
    measured.unmapped_seconds +=
        std::max(0.0, launch.seconds - add_to_map(launch, report.width, measured.pixels.time));
  }
  if (picture != nullptr && layout.image)
    report.image = colours_of(*picture, layout.image->shape.format, layout.size);
  return report;
}

}  // namespace run
