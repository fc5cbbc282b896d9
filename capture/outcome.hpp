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
  RunOutcome outcome;  ///< As far as the way in which the frame ended tells it.
};

/// Saves any trace, and hands the report to the command, which saves that.
void send_outcome(EndedFrame frame, const RunChannel& channel);

}  // namespace run
