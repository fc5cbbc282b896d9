// From a finished recording to the report that `dvrprof run` waits for.
#pragma once

#include "capture/buffers.hpp"
#include "capture/capture.hpp"
#include "capture/channel.hpp"
#include "capture/frames/frame_choice.hpp"
#include "capture/live/frame_layout.hpp"
#include "dvrprof/report.hpp"

namespace run {

/// All that is known of a frame when it ends.
struct EndedFrame {
  const RunSettings& settings;
  dvrprof::Gpu gpu;
  Capture& capture;
  Code code;
  std::deque<Launch>& launches;
  std::vector<UnrecordedLaunch> unrecorded;
  FrameRange range;
  const Buffers& buffers;
  std::function<const Picture*(const Buffer&)> contents;  ///< Null if they cannot be read.
  std::optional<FrameSize> declared_size;
  Remarks remarks;
  RunOutcome outcome;  ///< How the frame ended. send_outcome() adds any failures of its own.
};

/// Analyses the frame, saves its trace if one is wanted, and hands the report to the command. It
/// fills in `layout`, unless that is null.
void send_outcome(EndedFrame frame, const RunChannel& channel, FrameLayout* layout);

/// Waits until the command has taken any earlier report, and sends this one.
void send_report(const dvrprof::Report& report, RunOutcome outcome, const RunChannel& channel);

/// Analyses what the capture has recorded as a frame with no pixels, for its modelled time.
std::shared_ptr<const FrameWork> model_without_pixels(Capture& capture, Code code,
                                                      std::deque<Launch>& launches,
                                                      const std::vector<const Buffer*>& buffers,
                                                      const dvrprof::Gpu& gpu);

}  // namespace run
