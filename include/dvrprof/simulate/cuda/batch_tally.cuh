// Adds 32 records to the totals, with one set of atomics for each Tally that they concern.
#pragma once

#include "dvrprof/model/rules.hpp"
#include "dvrprof/model/tally.hpp"
#include "dvrprof/simulate/cuda/primitives.cuh"

namespace dvrprof::detail {

class BatchTally {
 public:
  /// Each lane passes its own record. A lane that has none passes one with no lanes.
  __device__ BatchTally(const Record& record, const Outcome& outcome)
      : is_access_(record.lanes != 0 && record.is_access()), class_(class_of(record.kind())) {
    if (record.starts_burst()) own_.requests = Packed<Per::request>::of(count_request(record));
    own_.sectors = Packed<Per::sector>::of(count_sector(record));
    if (class_ == AccessClass::loads && !outcome.l1_hit())
      own_.misses = Packed<Per::miss>::of(count_miss(outcome));
  }

  /// Adds each lane's record to its tallies[index]. The whole warp must call it.
  __device__ void add_to(Tally* tallies, u32 index) const {
    const u32 peers =
        __match_any_sync(all_lanes, is_access_ ? index * 4 + static_cast<u32>(class_) : ~0U);
    const Sums sums = sum_from_here(peers);
    if (!is_access_ || !is_first_of(peers)) return;
    tallies[index].add(class_, sums.requests.unpack(), AtomicAdd{});
    tallies[index].add(class_, sums.sectors.unpack(), AtomicAdd{});
    const Amounts<Per::miss> misses = sums.misses.unpack();
    if (misses[Facts<Count::l1_hits>{}] != 0)  // as yet it counts the misses
      tallies[index].add(AccessClass::loads, misses, AtomicAdd{});
  }

 private:
  template <Per per>
  using Packed = PackedAmounts<per, Subset::totals, warp_size>;

  struct Sums {
    Packed<Per::request> requests;
    Packed<Per::sector> sectors;
    Packed<Per::miss> misses;
  };

  /// The sums over this lane and its higher peers, by pointer jumping along the list of peers.
  __device__ Sums sum_from_here(u32 peers) const {
    Sums sums = own_;
    int next = __ffs(static_cast<int>(peers & ~1U << lane_index())) - 1;
    const auto add_next = [&](auto& packed) {
#pragma unroll
      for (u32& word : packed.words) {
        const u32 further = __shfl_sync(all_lanes, word, next);
        word += next < 0 ? 0 : further;
      }
    };
#pragma unroll
    for (u32 distance = 1; distance < warp_size; distance *= 2) {
      add_next(sums.requests);
      add_next(sums.sectors);
      add_next(sums.misses);
      const int after = __shfl_sync(all_lanes, next, next);
      next = next < 0 ? next : after;
    }
    return sums;
  }

  bool is_access_;
  AccessClass class_;
  Sums own_{};
};

}  // namespace dvrprof::detail
