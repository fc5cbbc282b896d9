// What is found by running a launch again and again, before the run that is recorded.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capture/instrument/clocks.hpp"
#include "dvrprof/report/measured.hpp"

namespace run {

struct LaunchTimes {
  dvrprof::detail::TimedLaunch launch;
  double spread = 0;  ///< See RepeatedTime.
  /// The launch's seconds while its warps read the clocks, and while its basic blocks do. Or 0.
  double with_warp_clocks = 0, with_block_clocks = 0;
  /// As ClockedKernel::parts, each with its fraction of the warps' cycles.
  std::vector<std::pair<instrument::LineStatements, double>> parts{};
  std::optional<std::map<std::string, double>> counters{};  ///< By Nsight Compute's names.
};

/// A launch that ran as it is, and was timed only once: it has no PTX, or is a library's.
struct UnrecordedLaunch {
  std::string name;
  dvrprof::detail::u64 position;  ///< Its own, or that of the picked launch before it.
  double seconds;
};

}  // namespace run
