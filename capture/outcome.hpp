// From a finished recording to the report that `dvrprof run` waits for.
#pragma once

#include "capture/buffers.hpp"
#include "capture/capture.hpp"
#include "capture/channel.hpp"
#include "capture/picture.hpp"

namespace run {

/// All that is known of a frame when it ends.
struct EndedFrame {
  const RunSettings& settings;
  dvrprof::Gpu gpu;
  Capture& capture;
  Code code;
  std::deque<Launch>& launches;
  std::vector<const Buffer*> buffers;
  std::optional<FrameSize> declared_size;
  const std::optional<Picture>& picture;
  Remarks remarks;
  RunOutcome outcome;  ///< How the frame ended. send_outcome() adds any failures of its own.
};

/// Analyses the frame, saves its trace if one is wanted, and hands the report to the command.
void send_outcome(EndedFrame frame, const RunChannel& channel);

}  // namespace run
