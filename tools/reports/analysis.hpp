#pragma once

#include <dvrprof/session/analyse.hpp>

namespace tools {

/// Fills `watched` as analyse() does, but replays only until those warps have ended, and makes no
/// report. It does not hold for a frame whose order depends on a first replay: see analyse().
void watch_warps(const dvrprof::detail::CapturedFrame& frame,
                 dvrprof::detail::WatchedWarps& watched);

}  // namespace tools
