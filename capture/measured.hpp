// Adds up what was measured of a frame's launches.
#pragma once

#include "capture/capture.hpp"
#include "capture/frames/frame_choice.hpp"
#include "capture/image/pixels.hpp"

namespace run {

/// Gives the report its measured time. If a launch has none, it notes why among the assumptions.
void add_times(const Recording& recording, const std::vector<UnrecordedLaunch>& unrecorded,
               const FrameRange& range, const FramePixels& pixels, ReportData& report);

/// The frame's time with each change that was tried on its kernels, the shortest first.
TryOutcome add_up_tries(const Recording& recording);

}  // namespace run
