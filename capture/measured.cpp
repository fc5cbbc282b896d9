#include "capture/measured.hpp"

#include <ranges>

namespace run {
namespace {

using dvrprof::MeasuredLine;
using dvrprof::MeasuredPass;
using dvrprof::MeasuredReport;

void add_pass(MeasuredReport& measured, const MeasuredPass& more) {
  add_pass_time(measured.passes, more);
  measured.seconds += more.seconds;
}

/// The warps outside a sample have clocks too, and their indices give their pixels.
void place_unrecorded_warps(u32 number, const Launch& launch, const FramePixels& pixels,
                            TimedLaunch& timed) {
  const u32 warps = launch.warps_per_block();
  for (const auto& [block, warp] : timed.warps | std::views::keys) {
    if (!launch.sample.counts(block))
      timed.unrecorded_places[{block, warp}] =
          pixels.place_of(WarpKey::make(number, block, warps, warp));
  }
}

/// Divides the time of each timed basic block among its lines, by their modelled times.
class LineTimes {
 public:
  explicit LineTimes(const FrameWork& work) {
    for (const WorkPart& part : work.parts) modelled_[InlinedLine::of(part.site)] += part.seconds;
  }

  void add(const LaunchTimes& times) {
    instrument::LineStatements in_kernel;
    for (const auto& [lines, fraction] : times.parts) {
      for (const auto& [line, statements] : lines) in_kernel[line] += statements;
    }
    for (const auto& [lines, fraction] : times.parts) {
      // A line that is in several blocks, as in an unrolled loop, has a part of its time in each.
      const auto weight = [&](const auto& entry) {
        return (modelled_[entry.first] + 1e-18) * entry.second / in_kernel[entry.first];
      };
      double whole = 0;
      for (const auto& entry : lines) whole += weight(entry);
      for (const auto& entry : lines) {
        const double seconds = times.launch.seconds * fraction * weight(entry) / whole;
        measured_[entry.first].all += seconds;
        measured_[entry.first].divided += lines.size() > 1 ? seconds : 0;
      }
    }
  }

  std::vector<MeasuredLine> lines() const {
    std::vector<MeasuredLine> all;
    for (const auto& [at, seconds] : measured_) {
      if (seconds.all > 1e-12)
        all.push_back(
            {at.file, at.line, at.callers, seconds.all, 2 * seconds.divided > seconds.all});
    }
    return all;
  }

 private:
  struct Seconds {
    double all = 0, divided = 0;
  };

  std::map<InlinedLine, double> modelled_;
  std::map<InlinedLine, Seconds> measured_;
};

}  // namespace

void add_times(const Recording& recording, const std::vector<UnrecordedLaunch>& unrecorded,
               const FrameRange& range, const FramePixels& pixels, ReportData& report) {
  MeasuredReport measured;
  std::vector<TimedLaunch> timed;
  LineTimes lines(*report.work);
  double with_warps = 0, with_blocks = 0;
  bool has_counters = !recording.launches.empty();
  measured.counters.emplace();
  for (const auto& [number, launch] : recording.launches) {
    if (!launch->times) {
      if (!launch->why_not_repeated.empty())
        report.assumptions.push_back("no time is measured, since " + launch->info.name +
                                     " cannot run twice: " + launch->why_not_repeated);
      return;
    }
    const LaunchTimes& times = *launch->times;
    const double seconds = timed.emplace_back(times.launch).seconds;
    place_unrecorded_warps(number, *launch, pixels, timed.back());
    add_pass(measured, {launch->info.name, seconds});
    measured.spread_seconds += times.spread;
    with_warps += times.with_warp_clocks > 0 ? times.with_warp_clocks : seconds;
    with_blocks += times.with_block_clocks > 0 ? times.with_block_clocks : seconds;
    lines.add(times);
    has_counters &= times.counters.has_value();
    for (const auto& [name, count] : times.counters.value_or(std::map<std::string, double>()))
      (*measured.counters)[name] += count;
  }
  if (!has_counters) measured.counters.reset();
  measured.lines = lines.lines();
  if (measured.seconds > 0) measured.warp_clock_slowdown = with_warps / measured.seconds;
  if (!measured.lines.empty()) measured.block_clock_slowdown = with_blocks / measured.seconds;
  for (const UnrecordedLaunch& launch : unrecorded) {
    if (launch.position >= range.first && launch.position <= range.last)
      add_pass(measured, {launch.name, launch.seconds, false});
  }
  if (measured.passes.empty()) return;
  if (timed.size() != report.launches.size()) timed.clear();  // the trace has lost a whole launch
  add_measured(report, std::move(measured), timed);
}

TryOutcome add_up_tries(const Recording& recording) {
  TryOutcome frame;
  for (const Launch* launch : recording.launches | std::views::values) {
    const TryOutcome& own = launch->tried;
    frame.seconds += own.seconds;
    frame.spread += own.spread;
    for (const std::string& note : own.notes) frame.notes.insert(launch->info.name + ": " + note);
    if (!launch->why_not_repeated.empty())
      frame.notes.insert(launch->info.name +
                         " is left out, since it cannot run twice: " + launch->why_not_repeated);
    for (const Tried& tried : own.tries) {
      auto sum = std::ranges::find_if(frame.tries, [&](const Tried& known) {
        return known.kernel == tried.kernel && known.what == tried.what;
      });
      if (sum == frame.tries.end()) (sum = frame.tries.insert(sum, tried))->seconds = 0;
      sum->seconds += tried.seconds - own.seconds;
      sum->same_output &= tried.same_output;
    }
  }
  for (Tried& tried : frame.tries) tried.seconds += frame.seconds;
  std::ranges::stable_sort(frame.tries, {}, [](const Tried& tried) {
    return std::pair(!tried.same_output, tried.seconds);
  });
  return frame;
}

}  // namespace run
