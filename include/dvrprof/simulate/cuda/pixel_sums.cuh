// One lane's amounts for the maps. They stay in registers until its pixel or the maps' owner
// changes, and then go to the maps with atomics.
#pragma once

#include "dvrprof/model/rules.hpp"
#include "dvrprof/model/tally.hpp"
#include "dvrprof/simulate/cuda/primitives.cuh"

namespace dvrprof::detail {

/// All maps of the frame, one after another.
struct DeviceMaps {
  u64* counts;
  u64 map_size;
  u32 first_of_code;
};

class PixelSums {
 public:
  __device__ PixelSums(DeviceMaps maps, u32 pixel) : maps_(maps), pixel_(pixel) {}

  __device__ u32 pixel() const { return pixel_; }

  __device__ void bind(u32 pixel) {
    flush();
    pixel_ = pixel;
  }

  /// Of the lanes that have one pixel, the lowest counts for all. The whole warp must call this
  /// after any lane has called bind().
  __device__ void elect_leaders() {
    const u32 peers = __match_any_sync(all_lanes, pixel_);
    represented_ = pixel_ != no_pixel && is_first_of(peers) ? peers : 0;
  }

  /// Adds a record of a load. The whole warp must call it, with the same arguments.
  __device__ void add_load(const Record& record, u32 allocation) {
    if (record.starts_burst()) {
      const u32 owner = side_of(record.kind());
      if (owner != request_owner_) flush_requests();
      request_owner_ = owner;
      if (represented_ != 0) warp_requests_.add<Subset::maps>(count_warp_request(record));
      has_counted_request_ = false;
    }
    if (allocation != allocation_) flush_allocation();
    allocation_ = allocation;

    add_if_touched(sectors_, count_sector(record), record.lanes);
    if ((record.lanes & represented_) == 0 || has_counted_request_) return;
    requests_.add<Subset::maps>(count_request(record));
    has_counted_request_ = true;
  }

  /// After add_load() for the same record, and likewise by the whole warp.
  __device__ void add_miss(const Amounts<Per::miss>& amounts, u32 lanes) {
    add_if_touched(misses_, amounts, lanes);
  }

  __device__ void add_execution(u32 lanes, const Amounts<Per::execution>& amounts) {
    if ((lanes & represented_) == 0) return;
    executions_.add<Subset::maps>(amounts);
    // A window bounds the requests, but not the instructions between them.
    if (executions_[Facts<Count::instruction_lanes>{}] >> 31 != 0)
      move_to_maps(executions_, maps_.first_of_code);
  }

  /// For a counter, a branch or an iteration.
  template <Per per>
  __device__ void add_event(u32 first_map, u32 lanes, const Amounts<per>& amounts) const {
    for_each_quantity<per, Subset::maps>([&](auto quantity) {
      using Its = decltype(quantity);
      const u32 own = Its::spread == Spread::each_lane ? 1U << lane_index() : represented_;
      if ((lanes & own) != 0 && pixel_ != no_pixel)
        add_to_map(first_map + Its::map_index, amounts[quantity]);
    });
  }

  __device__ void flush() {
    flush_requests();
    flush_allocation();
    move_to_maps(executions_, maps_.first_of_code);
  }

 private:
  template <Per per>
  __device__ void add_if_touched(Amounts<per>& sums, const Amounts<per>& amounts, u32 lanes) const {
    if ((lanes & represented_) != 0) sums.template add<Subset::maps>(amounts);
  }

  __device__ void flush_requests() {
    move_to_maps(warp_requests_, request_owner_);
    move_to_maps(requests_, request_owner_);
  }

  __device__ void flush_allocation() {
    const u32 sectors = sectors_[Facts<Count::sectors>{}];
    if (sectors == 0) return;
    u32& hits = misses_[Facts<Count::l1_hits>{}];
    hits = static_cast<u32>(l1_hits_from(sectors, hits));
    move_to_maps(sectors_, allocation_);
    move_to_maps(misses_, allocation_);
  }

  template <Per per>
  __device__ void move_to_maps(Amounts<per>& sums, u32 owner) const {
    for_each_quantity<per, Subset::maps>([&](auto quantity) {
      add_to_map(MapIndex::first(per, owner) + decltype(quantity)::map_index, sums[quantity]);
    });
    sums = {};
  }

  __device__ void add_to_map(u32 map, u64 amount) const {
    AtomicAdd{}(maps_.counts[map * maps_.map_size + pixel_], amount);
  }

  DeviceMaps maps_;
  u32 pixel_;
  u32 represented_ = 0;  ///< If this lane counts for its pixel: all lanes of that pixel. Else 0.
  u32 request_owner_ = 0, allocation_ = 0;  ///< Whose maps the sums are for.
  bool has_counted_request_ = false;

  Amounts<Per::execution> executions_{};
  // A window has too few requests to overflow these.
  Amounts<Per::warp_request> warp_requests_{};
  Amounts<Per::request> requests_{};
  Amounts<Per::sector> sectors_{};
  Amounts<Per::miss> misses_{};
};

}  // namespace dvrprof::detail
