// Decides the frame's size, and assigns pixels to the threads of kernels with no pixel markers.
#pragma once

#include "capture/image/stored_pixels.hpp"
#include "dvrprof/model/warp_place.hpp"

namespace run {

class FramePixels {
 public:
  /// `declared` is what the program passed to begin_frame, if it did. `image` may be null.
  FramePixels(const RunSettings& settings, std::optional<FrameSize> declared,
              const Recording& recording, const FrameImage* image, Remarks& remarks);

  FrameSize size() const { return size_; }
  bool has_pixels(u32 launch) const {
    return layouts_.contains(launch) || (stored_ && stored_->has_pixels(launch)) ||
           launches_.at(launch)->facts->names_pixels;
  }
  /// The payload of a lane's first pixel event, unless a marker names that.
  std::optional<u64> first_pixel(WarpKey key, u32 lane) const;
  /// Where those first pixels of a warp lie.
  WarpPlace place_of(WarpKey key) const;
  /// Gives the lanes of the capture's trace their pixels, and drops the launches that are not the
  /// recording's.
  void bind(Capture& capture) const;

  /// Cuts the markers' tiles to the frame.
  void clip(std::map<u32, Tile>& tiles) const;

 private:
  void place_by_index(const PixelSettings& given, bool is_declared, const Recording& recording,
                      const FrameImage* image, Remarks& remarks);

  const std::map<u32, const Launch*>& launches_;
  std::optional<StoredPixels> stored_;
  std::map<u32, PixelLayout> layouts_;
  FrameSize size_{1, 1};
};

}  // namespace run
