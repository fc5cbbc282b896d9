// The rendered frame, for --image.
#pragma once

#include <vector>

#include "capture/buffers.hpp"
#include "dvrprof/session/captured_frame.hpp"

namespace run {

/// A host copy of the buffer that --image names, from the address that the name points to.
struct Picture {
  std::vector<u8> bytes;
  u64 row_bytes, pitch;  ///< In bytes. Both are 0 unless the buffer is pitched.
  bool holds_floats;
};

/// Sets the frame's image. With no `format`, it is inferred from the size. Throws if none fits.
void set_image(const Picture& picture, const std::string& format, CapturedFrame& frame);

}  // namespace run
