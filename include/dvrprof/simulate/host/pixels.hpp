// Adds what a warp's lanes did to the maps of their pixels.
#pragma once

#include <array>
#include <mutex>
#include <utility>
#include <vector>

#include "dvrprof/detail/vectors.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// The frame's maps, for several threads. A lock covers the same page of all maps.
struct SharedMaps {
  std::vector<PixelMap>& planes;
  std::array<std::mutex, 256> locks{};

  std::mutex& lock_of(u32 pixel) { return locks[pixel / PixelMap::page_pixels % locks.size()]; }
};

/// Follows the pixels of one warp. Counts wait here, by lane, until they are about to overflow or a
/// lane changes its pixel.
class LanePixels {
 public:
  /// The counts of two maps in a row share a word: events below, and their weights above.
  static constexpr u32 weight_unit = 1 << 12;

  /// So many pairs of maps can wait at once: a power of two, up to 32.
  LanePixels(SharedMaps& maps, u32 slots) : maps_(maps), slots_(slots) { pixels_.fill(no_pixel); }

  void bind(u32 lanes, u32 pixel) {
    for_each_lane(lanes, [&](u32 lane) {
      if (pixels_[lane] == pixel) return;
      flush();
      pixels_[lane] = pixel;
      leaders_stale_ = true;
    });
  }

  /// Call it after bind(), and before leaders_for().
  void settle() {
    if (leaders_stale_) elect_leaders();
  }

  /// The lowest lane of each pixel counts for all of that pixel's lanes.
  u32 leaders_for(u32 lanes) const {
    u32 leaders = lanes & leaders_;
    for_each_lane(lanes & followers_, [&](u32 lane) { leaders |= 1U << leader_of_[lane]; });
    return leaders;
  }

  /// The 32 words for `plane` and the one after it. They have room for `additions` more, each of up
  /// to 4 events and a weight of 256. Pairs that are in use together should differ in `hint`.
  u32* counts(u32 hint, u32 plane, u32 additions) {
    const u32 index = hint & (static_cast<u32>(slots_.size()) - 1);
    Slot& slot = slots_[index];
    if (slot.plane != plane || slot.room < additions) {
      if (slot.plane != no_plane) write_out(slot);
      slot.plane = plane;
      slot.room = (weight_unit - 1) / 4;
      open_ |= 1U << index;
    }
    slot.room -= additions;
    return slot.counts.data();
  }

  /// Counts for every lane that has a pixel.
  void add_warp_requests(bool textures, u32 requests) {
    warp_requests_[textures ? 1 : 0] += requests;
  }

  /// Adds any amount to a map, for each of the lanes that has a pixel. It needs no settle().
  void add_amount(u32 plane, u32 lanes, u64 amount) {
    auto row = amounts_.begin();
    while (row != amounts_.end() && row->plane != plane) ++row;
    if (row == amounts_.end()) row = amounts_.insert(row, {plane, {}});
    for_each_lane(lanes, [&](u32 lane) { row->sums[lane] += amount; });
  }

  void flush() {
    if (!amounts_.empty()) write_out_amounts();
    if (open_ == 0) return;
    for_each_lane(std::exchange(open_, 0), [&](u32 index) { write_out(slots_[index]); });
    for (const bool textures : {false, true}) {
      const u64 requests = std::exchange(warp_requests_[textures ? 1 : 0], 0);
      if (requests == 0) continue;
      PixelMap& map = maps_.planes[Plane::of(textures, Plane::warp_requests)];
      for_each_pixel(leaders_, [&](u32, u32 pixel) { map.add(pixel, requests); });
    }
  }

 private:
  static constexpr u32 no_plane = ~0U;

  struct Slot {
    u32 plane = no_plane;
    u32 room = 0;
    std::array<u32, warp_size> counts{};
  };

  struct Amounts {
    u32 plane;
    std::array<u64, warp_size> sums;
  };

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
    leaders_stale_ = false;
  }

  template <class Visit>
  void for_each_pixel(u32 lanes, const Visit& visit) {
    std::unique_lock<std::mutex> lock;
    for_each_lane(lanes, [&](u32 lane) {
      std::mutex& wanted = maps_.lock_of(pixels_[lane]);
      if (lock.mutex() != &wanted) {
        lock = {};  // first, since holding two at once could deadlock
        lock = std::unique_lock<std::mutex>(wanted);
      }
      visit(lane, pixels_[lane]);
    });
  }

  __attribute__((noinline)) void write_out(Slot& slot) {
    for_each_pixel(leaders_, [&](u32 lane, u32 pixel) {
      maps_.planes[slot.plane].add(pixel, slot.counts[lane] % weight_unit);
      maps_.planes[slot.plane + 1].add(pixel, slot.counts[lane] / weight_unit);
    });
    slot = {};
  }

  __attribute__((noinline)) void write_out_amounts() {
    settle();
    for_each_pixel(leaders_ | followers_, [&](u32 lane, u32 pixel) {
      for (const Amounts& row : amounts_) maps_.planes[row.plane].add(pixel, row.sums[lane]);
    });
    amounts_.clear();
  }

  SharedMaps& maps_;
  std::vector<Amounts> amounts_;
  std::vector<Slot> slots_;
  u32 open_ = 0;  ///< A bit for each slot.
  u32 leaders_ = 0, followers_ = 0;
  bool leaders_stale_ = false;
  std::array<u64, 2> warp_requests_{};  ///< Of loads, and of textures.
  std::array<u32, warp_size> pixels_{};
  std::array<u8, warp_size> leader_of_{};
};

}  // namespace dvrprof::detail
