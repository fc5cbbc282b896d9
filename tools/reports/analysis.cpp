// The command's only copy of analyse() and of Report's functions. All other files are compiled with
// DVRPROF_EXTERN, so that none of them adds a copy with less optimisation.
#define DVRPROF_IMPLEMENTATION
#include "tools/reports/analysis.hpp"

namespace tools {

void watch_warps(const dvrprof::detail::CapturedFrame& frame,
                 dvrprof::detail::WatchedWarps& watched) {
  using namespace dvrprof::detail;
  check_maps_fit(frame.width, frame.height, frame.tags.size());
  Replay replay{frame.trace, frame.tags, frame.gpu, frame.options, frame.width, frame.height};
  replay.watched = &watched;
  HostSimulator(replay).watch();
}

}  // namespace tools
