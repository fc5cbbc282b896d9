// What the host and the probes of an instrumented program share, besides the Ring.
#pragma once

#include "dvrprof/trace/binding.hpp"
#include "dvrprof/trace/record.hpp"

namespace instrument {

/// Tiles are clipped to this while they are recorded, since the frame's size may be known only
/// later.
constexpr dvrprof::detail::FrameSize largest_frame = {0xffff, 0xffff};

struct ProbeSettings {
  dvrprof::detail::FrameSize frame;    ///< For markers that give a pixel's index.
  dvrprof::detail::FrameSize* extent;  ///< Grows to hold each pixel that a marker names.
  dvrprof::detail::u64* divergent;  ///< For each of `blocks`: the times that its branch diverged.
  dvrprof::detail::u32 blocks;
};

/// The frame that just holds the pixel of a binding. Empty for any other binding.
DVRPROF_DETAIL_HD constexpr dvrprof::detail::FrameSize extent_of(dvrprof::detail::u64 binding) {
  using dvrprof::detail::u32;
  const auto x = static_cast<u32>(binding & 0xffffff), y = static_cast<u32>(binding >> 24);
  return (x | y) >> 23 == 0 ? dvrprof::detail::FrameSize{x + 1, y + 1}
                            : dvrprof::detail::FrameSize{0, 0};
}

/// Each lane's stream begins with one. It does nothing, until the host knows the lane's pixel and
/// turns it into that event.
DVRPROF_DETAIL_HD constexpr dvrprof::detail::Record pixel_placeholder(dvrprof::detail::u32 lane) {
  using dvrprof::detail::Record;
  return {1, 1U << lane, Record::describe(dvrprof::detail::Kind::leave_scope, 0)};
}

}  // namespace instrument
