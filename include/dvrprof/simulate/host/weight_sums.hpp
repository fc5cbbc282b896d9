// Buffers the time and traffic that a warp is charged, lane by lane, on their way to a pass's
// weights.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "dvrprof/simulate/counters.hpp"
#include "dvrprof/simulate/host/pixels.hpp"

namespace dvrprof::detail {

class WeightSums {
 public:
  using Row = std::array<u64, warp_size + 1>;  ///< A sum for each lane, and one for no pixel.

  /// `weights` has a map for each of Attribution::maps. They are guarded by the page locks of
  /// `locks`, the frame's maps of counts.
  WeightSums(const Attribution& attribution, std::vector<PixelMap>& weights, SharedMaps& locks)
      : attribution_(attribution), weights_(weights), locks_(locks), rows_(weights.size()) {}

  /// The lanes' sums of an allocation's traffic. `which` is 0 for bytes from L2, and 1 for DRAM.
  Row& traffic(u32 allocation, u32 which) {
    return row(attribution_.of_traffic(allocation) + which);
  }

  u32 selected() const { return lanes_; }

  /// Chooses the lanes that add_time() charges. The pending time goes to the previous lanes first.
  void select(u32 lanes) {
    if (lanes == lanes_) return;
    const u64 of_warp = pending_[Attribution::cost] * count_bits(lanes_);
    if (of_warp != 0) add_to_lanes(row(Attribution::idle), ~lanes_, of_warp);
    for (u64 maps = std::exchange(pending_maps_, 0) & ~(u64{1} << Attribution::no_map); maps != 0;
         maps &= maps - 1) {
      const auto map = static_cast<u32>(__builtin_ctzll(maps));
      add_to_lanes(row(map), lanes_, std::exchange(pending_[map], 0));
    }
    lanes_ = lanes;
  }

  /// Charges `each` to every selected lane. One sum serves them all until the selection changes.
  void add_time(u32 map, u64 each) {
    pending_[map] += each;
    pending_maps_ |= u64{1} << map;
  }

  void flush(LanePixels& pixels) {
    select(0);
    if (open_.empty()) return;
    pixels.update_leaders();
    const u32 bound = pixels.lanes_with_pixels();
    PixelMap* const maps = weights_.data();
    pixels.for_each_pixel(bound, [&](u32 lane, u32 pixel, PixelMap* /*others*/) {
      for (const u32 map : open_) maps[map].add(pixel, rows_[map]->sums[lane]);
    });
    const auto last = static_cast<u32>(maps[0].size() - 1);
    const std::scoped_lock lock(locks_.lock_of(last));
    for (const u32 map : open_) {
      const Row& sums = rows_[map]->sums;
      u64 unbound = sums[warp_size];
      for_each_lane(~bound, [&](u32 lane) { unbound += sums[lane]; });
      maps[map].add(last, unbound);
      *rows_[map] = {};
    }
    open_.clear();
  }

 private:
  struct OpenRow {
    alignas(32) Row sums{};
    bool is_open = false;
  };

  Row& row(u32 map) {
    if (!rows_[map] || !rows_[map]->is_open) open(map);
    return rows_[map]->sums;
  }

  __attribute__((noinline)) void open(u32 map) {
    if (!rows_[map]) rows_[map] = std::make_unique<OpenRow>();
    rows_[map]->is_open = true;
    open_.push_back(map);
  }

  static void add_to_lanes(Row& sums, u32 lanes, u64 amount) {
    static constexpr auto bits = [] {
      std::array<u64, warp_size> all{};
      for (u32 lane = 0; lane < warp_size; ++lane) all[lane] = u64{1} << lane;
      return all;
    }();
    for (u32 lane = 0; lane < warp_size; ++lane)
      sums[lane] += (bits[lane] & lanes) == 0 ? 0 : amount;
  }

  const Attribution& attribution_;
  std::vector<PixelMap>& weights_;
  SharedMaps& locks_;
  std::vector<std::unique_ptr<OpenRow>> rows_;  ///< By map.
  std::vector<u32> open_;
  u32 lanes_ = 0;
  std::array<u64, Attribution::no_map + 1> pending_{};
  u64 pending_maps_ = 0;
};

}  // namespace dvrprof::detail
