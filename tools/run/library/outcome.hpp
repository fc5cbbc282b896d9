// From a finished recording to the files that `dvrprof run` waits for.
#pragma once

#include "tools/run/library/buffers.hpp"
#include "tools/run/library/capture.hpp"
#include "tools/run/library/picture.hpp"

namespace run {

/// All that is known of a frame when it ends.
struct EndedFrame {
  const RunSettings& settings;
  const dvrprof::Options& options;
  dvrprof::Gpu gpu;
  Capture& capture;
  Code code;
  std::deque<Launch>& launches;
  std::vector<const Buffer*> buffers;
  std::optional<FrameSize> declared_size;
  const std::optional<Picture>& picture;
  Remarks remarks;
};

/// Writes the report and any trace, and returns the summary.
std::string write_outcome(EndedFrame frame);

}  // namespace run
