// The rendered frame, for --image.
#pragma once

#include <vector>

#include "capture/buffers.hpp"
#include "dvrprof/report/data.hpp"

namespace run {

/// A copy of a buffer, from where its name points.
struct Picture {
  std::vector<u8> bytes;
  u64 row_bytes, pitch;  ///< 0 unless it is pitched.
  bool holds_floats;
};

/// With no `format`, that is told from the size. Throws if the size fits none.
void set_image(const Picture& picture, const std::string& format, ReportData& report);

}  // namespace run
