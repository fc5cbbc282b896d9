// The one way from a captured frame to a report, for report(), run, simulate and inspect alike.
#pragma once

#include <utility>

#include "dvrprof/report.hpp"
#include "dvrprof/session/captured_frame.hpp"
#include "dvrprof/session/warm_l2.hpp"

#if DVRPROF_DETAIL_DEFINES
#include "dvrprof/report/assemble.hpp"
#include "dvrprof/session/settings.hpp"
#include "dvrprof/session/source_digests.hpp"
#include "dvrprof/simulate/host/simulator.hpp"
#include "dvrprof/simulate/stalls.hpp"
#endif

namespace dvrprof::detail {

/// Simulates the caches, models the time and looks for fixes. Throws if the frame's size or options
/// are out of range. `warm_l2` carries L2's contents from frame to frame, for Options::warm_l2. The
/// host simulator fills `watched` with the misses of the warps that are its keys.
DVRPROF_DETAIL_CALL Report analyse(const CapturedFrame& frame, WarmL2* warm_l2 = nullptr,
                                   WatchedWarps* watched = nullptr);

#if DVRPROF_DETAIL_DEFINES
// NOLINTNEXTLINE(misc-definitions-in-headers): it is inline, or in one file only
DVRPROF_DETAIL_CALL Report analyse(const CapturedFrame& frame, WarmL2* warm_l2,
                                   WatchedWarps* watched) {
  check_options(frame.options);
  check_frame_size(frame.width, frame.height);
  check_maps_fit(frame.width, frame.height, frame.tags.size());
  Replay replay{frame.trace, frame.tags, frame.gpu, frame.options, frame.width, frame.height};
  L2Contents first_lines = warm_l2 != nullptr ? warm_l2->take(replay) : L2Contents{};
  if (frame.options.warm_l2 || has_warm_up(frame.trace)) replay.warm_l2 = &first_lines;
  replay.follows_frame = frame.options.warm_l2 && !first_lines.empty();

  if (frame.simulate_on_gpu == nullptr) frame.move_to_host();
  const auto simulate = frame.simulate_on_gpu != nullptr ? frame.simulate_on_gpu : simulate_on_host;
  if (has_warm_up(frame.trace)) {
    replay.is_warm_up = true;
    first_lines = simulate(replay).l2;
    replay.is_warm_up = false;
  }
  replay.watched = watched;
  Counters counters = simulate(replay);
  replay.looseness = looseness_from_stalls(replay, counters);
  if (!replay.looseness.empty()) {
    if (watched != nullptr) {
      for (auto& warp : *watched) warp.second.clear();
    }
    counters = simulate(replay);
  }
  if (warm_l2 != nullptr) warm_l2->keep(replay, std::move(counters.l2));

  Report report{assemble_report(replay, std::move(counters), frame.coverage)};
  report.backend = frame.backend;
  report.simulator = frame.simulate_on_gpu != nullptr ? "cuda" : "cpu";
  report.image = frame.image;
  add_image_findings(report);
  report.sources = frame.ran_in_this_process ? digest_sources(report) : frame.sources;
  return report;
}
#endif

}  // namespace dvrprof::detail
