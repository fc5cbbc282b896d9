// A warp's Shares, on their way to the maps.
#pragma once

#include <array>

#include "dvrprof/model/demand.hpp"
#include "dvrprof/simulate/host/pixels.hpp"

namespace dvrprof::detail {

/// It keeps one running sum, and each lane notes that sum when it becomes active and when it stops.
/// So an amount costs nothing for each lane, as long as the same lanes stay active.
class LaneShares {
 public:
  /// Sets the lanes that bear the next amounts.
  void select(u32 lanes) {
    if (lanes != active_) change_lanes(lanes);
  }

  __attribute__((always_inline)) void add(Need need, u64 amount) {
    running_.add(need, amount, part_);
  }

  /// Of all amounts so far.
  u64 serial_ticks() const { return flushed_ticks_ + running_.of[idle_shares]; }

  /// `maps` has each ShareMap, whose last element stands for no pixel.
  void flush(LanePixels& pixels, PixelMap* maps) {
    if (active_ != 0) write_out(pixels, maps);
  }

 private:
  void change_lanes(u32 lanes) {
    const Shares now = running_;
    for_each_lane(active_ & ~lanes, [&](u32 lane) {
      for (u32 i = 0; i < share_maps; ++i) sums_[lane].of[i] += now.of[i];
    });
    for_each_lane(lanes & ~active_, [&](u32 lane) {
      for (u32 i = 0; i < share_maps; ++i) sums_[lane].of[i] -= now.of[i];
    });
    active_ = lanes;
    if (lanes != 0) part_ = Shares::part_of(lanes);
  }

  __attribute__((noinline)) void write_out(LanePixels& pixels, PixelMap* maps) {
    change_lanes(0);
    pixels.update_leaders();
    const u64 ticks = running_.of[idle_shares];
    const auto add_lane = [&](u32 lane, u32 pixel) {
      for (u32 i = 0; i < idle_shares; ++i) maps[i].add(pixel, sums_[lane].of[i]);
      maps[idle_shares].add(pixel, ticks - sums_[lane].of[idle_shares]);
    };
    pixels.for_each_pixel(
        pixels.lanes_with_pixels(),
        [&](u32 lane, u32 pixel, PixelMap* /*others*/) { add_lane(lane, pixel); });
    if (const u32 unbound = ~pixels.lanes_with_pixels()) {
      const auto last = static_cast<u32>(maps->size() - 1);
      const std::lock_guard<std::mutex> lock(pixels.lock_of(last));
      for_each_lane(unbound, [&](u32 lane) { add_lane(lane, last); });
    }
    flushed_ticks_ += ticks;
    running_ = {};
    sums_ = {};
  }

  Shares running_{};
  u32 active_ = 0, part_ = 0;
  u64 flushed_ticks_ = 0;
  std::array<Shares, warp_size> sums_{};
};

}  // namespace dvrprof::detail
