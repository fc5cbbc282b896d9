#pragma once

#include <vector>

#include "common/buffer.hpp"
#include "common/run_stats.hpp"

namespace examples {

/// What raycast, ipsvi and pbvr have in common. Each hides its kernels behind it.
class FrameRenderer {
 public:
  virtual ~FrameRenderer() = default;

  /// Waits for the frame.
  virtual RunStats render() = 0;
  /// Every buffer that the kernels touch.
  virtual std::vector<NamedBuffer> buffers() const = 0;
  /// Premultiplied colour, and opacity.
  virtual std::vector<float4> image() const = 0;
};

}  // namespace examples
