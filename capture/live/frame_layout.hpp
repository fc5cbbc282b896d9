// What a profiled frame has shown of how the program draws. With it, a later frame that is only
// timed gets its map and its image.
#pragma once

#include "capture/image/pixels.hpp"
#include "dvrprof/report/frame_work.hpp"

namespace run {

/// A launch whose warps each draw a few neighbouring pixels.
struct PlacedLaunch {
  const void* stub;
  Triple grid, block;
  std::vector<Tile> areas{};  ///< By warp, in the order of the grid. Empty for one with no place.
};

struct FrameLayout {
  struct Image {
    u64 buffer_begin, buffer_bytes;
    bool is_array;
    ImageShape shape;
  };

  FrameSize size;
  dvrprof::Gpu gpu;
  std::vector<PlacedLaunch> launches{};
  std::optional<Image> image{};

  /// The place of a frame's launch that follows `earlier` others like it, or null.
  const PlacedLaunch* find(const void* stub, const Triple& grid, const Triple& block,
                           u64 earlier) const;
  /// The buffer that holds the image in a later frame. Null if none has the size that it had.
  const Buffer* find_image(Buffers& buffers) const;
};

/// `image` is null unless the report shows it.
FrameLayout learn_layout(const Recording& recording, const FramePixels& pixels,
                         const FrameWork& work, const FrameImage* image);

}  // namespace run
