// Buffers a warp's amounts for the maps. They are summed for each lane, with vector instructions,
// and written to the maps only when a sum could overflow or a lane changes its pixel.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "dvrprof/detail/vectors.hpp"
#include "dvrprof/model/tally.hpp"
#include "dvrprof/simulate/host/pixels.hpp"

namespace dvrprof::detail {

/// The sums for the maps of the quantities that are counted `per`. It is a small direct-mapped
/// cache, whose tag is the maps' owner: see MapIndex::first.
template <Per per>
class LaneSums {
  static constexpr u32 no_owner = ~0U;

 public:
  static constexpr u32 most_additions = 1023;
  using Packed = PackedAmounts<per, Subset::maps, most_additions>;

  class Slot {
   public:
    /// Adds `amounts` to the sum of each lane in `leaders`, a mask from LanePixels::leaders_of().
    void add(u32 leaders, const Amounts<per>& amounts) {
      const Packed each = Packed::of(amounts);
      for (u32 i = 0; i < Packed::size; ++i) add_to_lanes(words_[i].data(), leaders, each.words[i]);
    }

    /// Adds sums that are already packed. `rows` is [word of Packed][lane].
    void add_rows(const u32 (*rows)[warp_size]) {
      for (u32 i = 0; i < Packed::size; ++i) {
        for (u32 lane = 0; lane < warp_size; ++lane) words_[i][lane] += rows[i][lane];
      }
    }

   private:
    friend class LaneSums;

    u32 owner_ = no_owner;
    u32 room_ = 0;  ///< The number of further additions that cannot overflow a field.
    alignas(32) std::array<std::array<u32, warp_size>, Packed::size> words_{};
  };

  /// `slots` is a power of two, up to 32.
  explicit LaneSums(u32 slots) : slots_(slots), index_mask_(slots - 1) {}

  /// The owner's slot, with room for `additions` calls of add(). It may be flushed first.
  Slot& open(u32 owner, u32 additions, const LanePixels& pixels) {
    const u32 index = owner & index_mask_;
    Slot& slot = slots_[index];
    if (slot.owner_ != owner || slot.room_ < additions) {
      if (slot.owner_ != no_owner) write_out(slot, pixels);
      slot.owner_ = owner;
      slot.room_ = most_additions;
      open_slots_ |= 1U << index;
    }
    slot.room_ -= additions;
    return slot;
  }

  void flush(const LanePixels& pixels) {
    for_each_lane(std::exchange(open_slots_, 0), [&](u32 i) { write_out(slots_[i], pixels); });
  }

 private:
  __attribute__((noinline, flatten)) static void write_out(Slot& slot, const LanePixels& pixels) {
    const u32 first_map = MapIndex::first(per, slot.owner_);
    pixels.for_each_pixel(pixels.leaders(), [&](u32 lane, u32 pixel, PixelMap* maps) {
      Packed packed{};
      for (u32 i = 0; i < Packed::size; ++i) packed.words[i] = slot.words_[i][lane];
      const Amounts<per> sums = packed.unpack();
      for_each_quantity<per, Subset::maps>([&](auto quantity) {
        maps[first_map + decltype(quantity)::map_index].add(pixel, sums[quantity]);
      });
    });
    slot = {};
  }

  std::vector<Slot> slots_;
  u32 index_mask_;
  u32 open_slots_ = 0;  ///< A bit for each slot that holds sums.
};

/// Sums that are the same for all pixels of the warp: those of Per::warp_request.
class WarpSums {
 public:
  void add(Side owner, const Amounts<Per::warp_request>& amounts) {
    for_each_quantity<Per::warp_request, Subset::maps>(
        [&](auto quantity) { sums_[owner][decltype(quantity)::map_index] += amounts[quantity]; });
  }

  void flush(const LanePixels& pixels) {
    for (u32 owner = 0; owner < side_count; ++owner) {
      for (u32 i = 0; i < MapIndex::warp_maps; ++i) {
        const u64 sum = std::exchange(sums_[owner][i], 0);
        if (sum == 0) continue;
        pixels.for_each_pixel(pixels.leaders(), [&](u32 /*lane*/, u32 pixel, PixelMap* maps) {
          maps[MapIndex::first(Per::warp_request, owner) + i].add(pixel, sum);
        });
      }
    }
  }

 private:
  u64 sums_[side_count][MapIndex::warp_maps] = {};
};

/// The sums of counters, branches and loops. Their amounts have no bound, so they are not packed.
class EventSums {
 public:
  template <Per per>
  void add(u32 first_map, u32 lanes, const Amounts<per>& amounts, LanePixels& pixels) {
    for_each_quantity<per, Subset::maps>([&](auto quantity) {
      using Its = decltype(quantity);
      if (amounts[quantity] == 0) return;
      if (Its::spread != Spread::each_lane) pixels.update_leaders();
      add_to_map(first_map + Its::map_index,
                 Its::spread == Spread::each_lane ? lanes : pixels.leaders_of(lanes),
                 amounts[quantity]);
    });
  }

  void flush(LanePixels& pixels) {
    if (rows_.empty()) return;
    pixels.update_leaders();
    pixels.for_each_pixel(pixels.lanes_with_pixels(), [&](u32 lane, u32 pixel, PixelMap* maps) {
      for (const Row& row : rows_) maps[row.map].add(pixel, row.sums[lane]);
    });
    rows_.clear();
  }

 private:
  struct Row {
    u32 map;
    std::array<u64, warp_size> sums;
  };

  void add_to_map(u32 map, u32 lanes, u64 amount) {
    auto row = rows_.begin();
    while (row != rows_.end() && row->map != map) ++row;
    Row& own = row != rows_.end() ? *row : rows_.emplace_back(Row{map, {}});
    for_each_lane(lanes, [&](u32 lane) { own.sums[lane] += amount; });
  }

  std::vector<Row> rows_;
};

}  // namespace dvrprof::detail
