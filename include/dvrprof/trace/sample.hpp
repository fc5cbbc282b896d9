#pragma once

#include "dvrprof/trace/binding.hpp"

namespace dvrprof::detail {

/// The part of a frame that is recorded. It has no constructor, since it lies in constant memory.
struct Sample {
  /// A warp is recorded from the first time that one of its lanes names a pixel in this region.
  u32 x, y, width, height;
  /// The first `blocks_taken` of every `block_period` blocks are recorded. The period is the number
  /// of SMs, so in the first wave some SMs keep all their blocks, and their L1 traffic is complete.
  u32 blocks_taken, block_period;

  static constexpr Sample all() { return {0, 0, 0, 0, 1, 1}; }

  DVRPROF_DETAIL_HD constexpr bool has_region() const { return width != 0; }
  DVRPROF_DETAIL_HD constexpr bool skips_blocks() const { return blocks_taken != block_period; }
  DVRPROF_DETAIL_HD constexpr bool takes_all() const { return !has_region() && !skips_blocks(); }

  DVRPROF_DETAIL_HD constexpr bool takes_block(u32 block) const {
    return block % block_period < blocks_taken;
  }
  /// Whether a pixel or tile is in the region. `packed` is the payload of a pixel event.
  DVRPROF_DETAIL_HD constexpr bool takes_pixel(u64 packed) const {
    return ((packed & 0xffffff) - x < width && (packed >> 24) - y < height) ||
           packed >> 24 == sampled_tile_row;
  }
  DVRPROF_DETAIL_HD constexpr bool meets(const Tile& tile) const {
    return tile.x < x + width && x < tile.x + tile.width && tile.y < y + height &&
           y < tile.y + tile.height;
  }

  /// How many of `sms` the recorded blocks get, so that each SM is as busy as in the whole frame.
  constexpr u32 sms_in_use(u32 sms) const {
    return static_cast<u32>(divide_up(u64{sms} * blocks_taken, block_period));
  }
};

}  // namespace dvrprof::detail
