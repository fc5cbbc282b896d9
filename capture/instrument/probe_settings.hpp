// What the host and the probes of an instrumented program share, besides the Ring.
#pragma once

#include "capture/instrument/block_sample.hpp"
#include "dvrprof/record/cuda/marker.hpp"

namespace instrument {

/// Tiles are clipped to this size during recording, when the frame's real size may be unknown.
constexpr dvrprof::detail::FrameSize largest_frame = {0xffff, 0xffff};

struct ProbeSettings {
  dvrprof::detail::FrameSize frame;    ///< For markers that give a pixel's index.
  dvrprof::detail::FrameSize* extent;  ///< Grows to hold each pixel that a marker names.
  BlockSample sample;                  ///< Of the running launch.
};

/// The packed pixel that a pixel marker names, if not a tile. `value` is the marker's second value.
DVRPROF_DETAIL_HD constexpr dvrprof::detail::u64 pixel_binding(dvrprof::detail::u32 form,
                                                               dvrprof::detail::u64 value,
                                                               dvrprof::detail::FrameSize frame) {
  return form == dvrprof::detail::Marker::index ? frame.pixel_at(static_cast<long long>(value))
                                                : value;
}

/// The smallest frame that holds a binding's pixel. 0x0 if the binding is not a single pixel.
DVRPROF_DETAIL_HD constexpr dvrprof::detail::FrameSize extent_of(dvrprof::detail::u64 binding) {
  using dvrprof::detail::u32;
  const auto x = static_cast<u32>(binding & 0xffffff), y = static_cast<u32>(binding >> 24);
  return (x | y) >> 23 == 0 ? dvrprof::detail::FrameSize{x + 1, y + 1}
                            : dvrprof::detail::FrameSize{0, 0};
}

}  // namespace instrument
