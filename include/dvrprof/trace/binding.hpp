// A lane's *binding* is what it works for: a pixel, a tile or nothing. It is the payload of a pixel
// event, y * 2^24 + x. Values of y that no frame can have stand for a tile and for nothing.
#pragma once

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// A coordinate that is negative or very large saturates, and so lies outside every frame.
DVRPROF_DETAIL_HD constexpr u64 pack_pixel(long long x, long long y) {
  constexpr u64 limit = 1 << 23, far = 0xffffff;
  const u64 column = static_cast<u64>(x) < limit ? static_cast<u64>(x) : far;
  const u64 row = static_cast<u64>(y) < limit ? static_cast<u64>(y) : far;
  return row << 24 | column;
}

constexpr u64 outside_pixel = pack_pixel(-1, -1);
constexpr u64 cleared_pixel = 0xfffffeULL << 24;

/// Values of y that mark x as a tile's id. The second is for tiles that overlap the sampled region.
constexpr u64 tile_row = 0xfffffc, sampled_tile_row = 0xfffffd;
constexpr u32 max_tiles = 1U << 20;

DVRPROF_DETAIL_HD constexpr u64 pack_tile(u32 id, bool sampled) {
  return (sampled ? u64{sampled_tile_row} : u64{tile_row}) << 24 | id;
}

struct FrameSize {
  u32 width, height;

  /// The payload of a pixel event for the pixel with that row-major index.
  DVRPROF_DETAIL_HD constexpr u64 pixel_at(long long index) const {
    if (static_cast<u64>(index) >= u64{width} * height) return outside_pixel;
    return pack_pixel(static_cast<u32>(index) % width, static_cast<u32>(index) / width);
  }
};

/// A rectangle as the user passes it to a hook, before it is clipped to the frame.
struct Rectangle {
  long long x, y, width, height;
};

/// A rectangle of pixels within the frame.
struct Tile {
  u32 x, y, width, height;

  /// Empty if nothing of the rectangle is in the frame.
  DVRPROF_DETAIL_HD static constexpr Tile clip(const Rectangle& given, FrameSize frame) {
    const u32 left = clamp(given.x, 0, frame.width), top = clamp(given.y, 0, frame.height);
    return {left, top, clamp(given.x, given.width, frame.width) - left,
            clamp(given.y, given.height, frame.height) - top};
  }

  DVRPROF_DETAIL_HD constexpr bool is_empty() const { return width == 0 || height == 0; }

  /// A hash key: the indices of the tile's first pixel and of the one after its last. It is never
  /// 0. If its top bit would be set, it is inverted; from_key() tells by which half is larger.
  DVRPROF_DETAIL_HD constexpr u64 key(FrameSize frame) const {
    const u64 both = u64{y * frame.width + x} << 32 | ((y + height - 1) * frame.width + x + width);
    return both >> 63 == 0 ? both : ~both;
  }
  static constexpr Tile from_key(u64 key, FrameSize frame) {
    const u64 both = key >> 32 < static_cast<u32>(key) ? key : ~key;
    const u32 first = static_cast<u32>(both >> 32), last = static_cast<u32>(both) - 1;
    const u32 x = first % frame.width, y = first / frame.width;
    return {x, y, last % frame.width - x + 1, last / frame.width - y + 1};
  }

 private:
  /// start + length, brought into [0, side]. A negative length counts as 0.
  DVRPROF_DETAIL_HD static constexpr u32 clamp(long long start, long long length, u32 side) {
    if (start >= side) return side;
    if (length < 0) length = 0;
    if (start < 0) {
      length += start;
      start = 0;
    }
    return length < 0 ? 0 : length >= side - start ? side : static_cast<u32>(start + length);
  }
};

constexpr u32 no_pixel = 0xffffffffU;

/// Turns a binding into an index of the maps. The frame's pixels come first, and then each tile has
/// an element, which is spread over its pixels when the report is made.
struct PixelIndexer {
  FrameSize frame;
  const u32* tile_indices;  ///< Indexed by the tile's id.
  u32 tile_ids;

  /// The binding's index in the maps, or no_pixel if it is cleared or outside the frame.
  DVRPROF_DETAIL_HD constexpr u32 index_of(u64 binding) const {
    const auto x = static_cast<u32>(binding & 0xffffff);
    const auto y = static_cast<u32>(binding >> 24);
    if (x < frame.width && y < frame.height) return y * frame.width + x;
    const bool is_tile = (y == tile_row || y == sampled_tile_row) && x < tile_ids;
    return is_tile ? tile_indices[x] : u32{no_pixel};
  }
};

/// Whether a binding names a place outside the frame. `index` is its index in the maps.
DVRPROF_DETAIL_HD constexpr bool is_outside_frame(u64 binding, u32 index) {
  return index == no_pixel && binding != cleared_pixel;
}

}  // namespace dvrprof::detail
