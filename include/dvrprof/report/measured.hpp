// Turns the times that a GPU has measured into a report's map of time and its tail.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "dvrprof/report/frame_work.hpp"
#include "dvrprof/report/limits.hpp"
#include "dvrprof/simulate/attribution.hpp"
#include "dvrprof/trace/warp_clocks.hpp"

namespace dvrprof::detail {

/// The median of repeated timings, and the distance from the shortest to the longest.
struct RepeatedTime {
  double seconds = 0, spread = 0;
};

/// Calls time_once() for a warm-up, and then up to five times within about a quarter of a second.
/// Work that is longer than that is timed only once, since a warm-up then hardly matters.
template <class TimeOnce>
RepeatedTime time_repeatedly(const TimeOnce& time_once) {
  constexpr double budget = 0.25, most_runs = 5;
  const double first = time_once();
  std::vector<double> times(static_cast<std::size_t>(std::min(most_runs, budget / (first + 1e-9))));
  if (times.empty()) return {first, 0};
  for (double& time : times) time = time_once();
  std::sort(times.begin(), times.end());
  return {times[times.size() / 2], times.back() - times.front()};
}

/// Adds the time to the pass of that name, or appends the pass.
inline void add_pass_time(std::vector<MeasuredPass>& passes, const MeasuredPass& more) {
  for (MeasuredPass& pass : passes) {
    if (pass.name != more.name) continue;
    pass.seconds += more.seconds;
    return;
  }
  passes.push_back(more);
}

struct TimedLaunch {
  double seconds = 0;
  /// The key is the block's linear index and the warp's index in it. It may be empty.
  std::map<std::pair<u32, u32>, WarpClocks> warps;
  std::map<std::pair<u32, u32>, WarpPlace> unrecorded_places{};  ///< Of warps outside a sample.
};

/// Divides each launch's time among its warps by their cycles, and a warp's among its pixels by
/// their modelled time. The model also divides the time of warps that have no compact place.
class MeasuredMapMaker {
 public:
  MeasuredMapMaker(const ReportData& report, const FrameWork& work, const CostReport& cost,
                   MeasuredReport& measured)
      : report_(report),
        work_(work),
        cost_(cost),
        measured_(measured),
        seconds_(std::size_t{report.width} * report.height),
        undivided_(cost.passes.size()) {}

  /// `index` is that of FrameWork::launches.
  void add_launch(std::size_t index, const TimedLaunch& timed) {
    const LaunchWork& launch = work_.launches[index];
    const PixelMap& modelled = modelled_map(launch.pass);
    double cycles = 0, rest = timed.seconds;
    for (const auto& warp : timed.warps) cycles += real(warp.second.cycles());
    for (const auto& [name, clocks] : timed.warps) {
      const WarpPlace place = place_of(index, timed, name);
      // A warp that wraps around the end of a row has a wide box, but only 32 pixels.
      if (clocks.cycles() == 0 || place.pixels == 0 || place.pixels > warp_size) continue;
      const double own = timed.seconds * real(clocks.cycles()) / cycles;
      add_to_area(place.area, modelled, own);
      rest -= own;
    }
    undivided_[launch.pass] += std::max(0.0, rest);
    if (cycles > 0) add_tail(index, timed);
  }

  void finish() {
    for (u32 pass = 0; pass < undivided_.size(); ++pass) {
      const PassCost& cost = cost_.passes[pass];
      const double mapped = undivided_[pass] * std::max(0.0, 1 - cost.unmapped_seconds /
                                                                     std::max(cost.seconds, 1e-15));
      if (mapped < 1 / picoseconds_per_second) continue;
      add_to_area({0, 0, report_.width, report_.height}, modelled_map(pass), mapped);
      measured_.divided_seconds += mapped;
    }
    PixelMap& map = measured_.pixels.time = PixelMap(seconds_.size());
    double sum = 0;
    u64 given = 0;
    for (std::size_t pixel = 0; pixel < seconds_.size(); ++pixel) {
      const auto due =
          static_cast<u64>(std::llround((sum += seconds_[pixel]) * picoseconds_per_second));
      map.add(pixel, due - std::exchange(given, due));
    }
    measured_.unmapped_seconds = std::max(0.0, measured_.seconds - sum);
  }

 private:
  const PixelMap& modelled_map(u32 pass) const {
    const PixelMap& own = cost_.passes[pass].pixels.cost;
    return own.empty() ? report_.pixels.cost : own;
  }

  WarpPlace place_of(std::size_t index, const TimedLaunch& timed, std::pair<u32, u32> warp) const {
    if (const auto own = timed.unrecorded_places.find(warp); own != timed.unrecorded_places.end())
      return own->second;
    const std::vector<u32>& blocks = work_.blocks[index];
    const auto block = std::lower_bound(blocks.begin(), blocks.end(), warp.first);
    const u32 warps = work_.launches[index].warps_per_block;
    if (block == blocks.end() || *block != warp.first || warp.second >= warps) return {};
    return work_
        .places[index][static_cast<std::size_t>(block - blocks.begin()) * warps + warp.second];
  }

  void add_to_area(const Tile& area, const PixelMap& weights, double seconds) {
    const auto for_each_pixel = [&](const auto& visit) {
      for (std::size_t y = area.y; y < area.y + area.height; ++y) {
        for (std::size_t x = area.x; x < area.x + area.width; ++x) visit(y * report_.width + x);
      }
    };
    double whole = 0;
    for_each_pixel([&](std::size_t pixel) { whole += real(weights[pixel]); });
    for_each_pixel([&](std::size_t pixel) {
      seconds_[pixel] += seconds * (whole > 0 ? real(weights[pixel]) / whole
                                              : 1 / real(u64{area.width} * area.height));
    });
  }

  /// An SM stands empty from its last warp's end until the launch's. The warps that end last are
  /// those of the longest launch.
  void add_tail(std::size_t index, const TimedLaunch& timed) {
    constexpr std::size_t most_warps = 4;
    using Warp = std::pair<const std::pair<u32, u32>, WarpClocks>;
    std::map<u64, const Warp*> last_on_sm;
    u64 start = ~u64{0}, end = 0;
    for (const Warp& warp : timed.warps) {
      if (warp.second.cycles() == 0) continue;
      const Warp*& last = last_on_sm[warp.second.sm];
      if (last == nullptr || warp.second.end_cycle > last->second.end_cycle) last = &warp;
      start = std::min(start, warp.second.start_ns);
      end = std::max(end, warp.second.end_ns);
    }
    if (end <= start) return;
    const double seconds_per_ns = timed.seconds / real(end - start);
    std::multimap<u64, const Warp*, std::greater<>> by_end;
    double busy = 0;
    for (const auto& [sm, warp] : last_on_sm) {
      busy += real(warp->second.end_ns - start) * seconds_per_ns;
      by_end.emplace(warp->second.end_ns, warp);
    }
    measured_.empty_seconds +=
        std::max(0.0, timed.seconds - busy / real(std::max<u64>(work_.gpu.sms, last_on_sm.size())));
    if (timed.seconds <= longest_) return;
    longest_ = timed.seconds;
    measured_.last_warps.clear();
    for (const auto& [end_ns, warp] : by_end) {
      if (measured_.last_warps.size() == most_warps) break;
      const Tile area = place_of(index, timed, warp->first).area;
      measured_.last_warps.push_back({cost_.passes[work_.launches[index].pass].name,
                                      {area.x, area.y, area.width, area.height},
                                      real(end_ns - warp->second.start_ns) * seconds_per_ns});
    }
  }

  const ReportData& report_;
  const FrameWork& work_;
  const CostReport& cost_;
  MeasuredReport& measured_;
  std::vector<double> seconds_;    ///< By pixel.
  std::vector<double> undivided_;  ///< By pass: the seconds that no warp's place has taken.
  double longest_ = 0;
};

/// Gives the report its `measured`, and fills in that one's map and tail. There is one of
/// `launches` for each of the report's, or else none.
inline void add_measured(ReportData& report, MeasuredReport given,
                         const std::vector<TimedLaunch>& launches) {
  MeasuredReport& measured = report.measured.emplace(std::move(given));
  measured.pixels.time = PixelMap(std::size_t{report.width} * report.height);
  measured.unmapped_seconds = measured.seconds;
  if (!report.work || !report.cost) return;
  MeasuredMapMaker maker(report, *report.work, *report.cost, measured);
  for (std::size_t i = 0; i < launches.size(); ++i) maker.add_launch(i, launches[i]);
  maker.finish();
  if (is_explained(report)) return;
  for (Finding& finding : report.cost->findings) finding.share = 0;
}

}  // namespace dvrprof::detail
