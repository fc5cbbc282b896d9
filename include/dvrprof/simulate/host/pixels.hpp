// Which pixel each lane of a warp works for, and safe access to those pixels' counts.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "dvrprof/pixel_map.hpp"
#include "dvrprof/trace/binding.hpp"

namespace dvrprof::detail {

/// The frame's maps, for several threads. A lock covers the same page of all maps.
struct SharedMaps {
  std::vector<PixelMap>& maps;
  std::array<std::mutex, 256> locks{};

  std::mutex& lock_of(u32 pixel) { return locks[pixel / PixelMap::page_pixels % locks.size()]; }
};

/// Several lanes may have one pixel, which must still count a request or a sector once. So the
/// lowest of them is the pixel's *leader*, and adds to the maps for the others, its *followers*.
class LanePixels {
 public:
  explicit LanePixels(SharedMaps& shared) : shared_(shared) { pixels_.fill(no_pixel); }

  /// Sets every lane to no_pixel, to begin another warp.
  void unbind_all() {
    pixels_.fill(no_pixel);
    leaders_are_stale_ = true;
  }

  /// Binds `lanes` to `pixel`. It calls flush() before it changes any lane's pixel.
  template <class Flush>
  void bind(u32 lanes, u32 pixel, const Flush& flush) {
    for_each_lane(lanes, [&](u32 lane) {
      if (pixels_[lane] == pixel) return;
      flush();
      pixels_[lane] = pixel;
      leaders_are_stale_ = true;
    });
  }

  /// Recomputes the leaders if a pixel has changed. Call it between bind() and any use of leaders.
  void update_leaders() {
    if (leaders_are_stale_) elect_leaders();
  }

  /// The leaders of these lanes' pixels.
  u32 leaders_of(u32 lanes) const {
    u32 leaders = lanes & leaders_;
    for_each_lane(lanes & followers_, [&](u32 lane) { leaders |= 1U << leader_of_[lane]; });
    return leaders;
  }
  bool has_followers() const { return followers_ != 0; }
  u32 leaders() const { return leaders_; }
  u32 lanes_with_pixels() const { return leaders_ | followers_; }

  /// Calls visit(lane, pixel, maps) for each of the lanes, with the pixel locked.
  template <class Visit>
  void for_each_pixel(u32 lanes, const Visit& visit) const {
    std::unique_lock<std::mutex> lock;
    for_each_lane(lanes, [&](u32 lane) {
      std::mutex& wanted = shared_.lock_of(pixels_[lane]);
      if (lock.mutex() != &wanted) {
        lock = {};  // unlock first, since holding two locks at once could deadlock
        lock = std::unique_lock<std::mutex>(wanted);
      }
      visit(lane, pixels_[lane], shared_.maps.data());
    });
  }

 private:
  __attribute__((noinline)) void elect_leaders() {
    leaders_ = followers_ = 0;
    u32 highest = 0;  // pixels mostly ascend, and so need no search
    for (u32 lane = 0; lane < warp_size; ++lane) {
      if (pixels_[lane] == no_pixel) continue;
      u32 leader = pixels_[lane] > highest ? lane : 0;
      highest = std::max(highest, pixels_[lane]);
      while (pixels_[leader] != pixels_[lane]) ++leader;
      leader_of_[lane] = static_cast<u8>(leader);
      (leader == lane ? leaders_ : followers_) |= 1U << lane;
    }
    leaders_are_stale_ = false;
  }

  SharedMaps& shared_;
  u32 leaders_ = 0, followers_ = 0;
  bool leaders_are_stale_ = false;
  std::array<u32, warp_size> pixels_{};
  std::array<u8, warp_size> leader_of_{};
};

}  // namespace dvrprof::detail
