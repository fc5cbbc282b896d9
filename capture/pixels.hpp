// Decides the frame's size, and assigns pixels to the threads of kernels with no pixel markers.
#pragma once

#include "capture/capture.hpp"

namespace run {

class FramePixels {
 public:
  /// `declared` is what the program passed to begin_frame, if it did.
  FramePixels(const RunSettings& settings, std::optional<FrameSize> declared,
              const Recording& recording, Remarks& remarks);

  FrameSize size() const { return size_; }
  bool has_pixels(u32 launch) const {
    return layouts_.contains(launch) || launches_.at(launch)->facts->names_pixels;
  }
  /// The payload of a lane's first pixel event, if the lane has a pixel. See FirstPixel.
  std::optional<u64> operator()(WarpKey key, u32 lane) const;

  /// Cuts the markers' tiles to the frame.
  void clip(std::map<u32, Tile>& tiles) const;

 private:
  const std::map<u32, const Launch*>& launches_;
  std::map<u32, PixelLayout> layouts_;
  FrameSize size_{1, 1};
};

}  // namespace run
