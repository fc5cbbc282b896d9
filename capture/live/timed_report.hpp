// The report of a frame that --live has only timed: it has the image and the measured time.
#pragma once

#include <span>

#include "capture/live/frame_layout.hpp"
#include "dvrprof/report.hpp"
#include "dvrprof/trace/warp_clocks.hpp"

namespace run {

struct ClockedLaunch {
  std::string name;
  double seconds;
  const PlacedLaunch* place;  ///< Null if its warps have not read their clocks.
  std::span<const WarpClocks> warps;
};

/// A launch's time is divided among its warps by their cycles, and a warp's evenly among its
/// pixels. `picture` may be null. It makes no CUDA call.
dvrprof::Report make_timed_report(const FrameLayout& layout,
                                  const std::vector<ClockedLaunch>& launches,
                                  const Picture* picture);

}  // namespace run
