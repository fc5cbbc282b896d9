// The GPU simulator's part of the model of time: applies the rules of warp_clock.hpp to a segment.
#pragma once

#include <cstring>

#include "dvrprof/model/warp_clock.hpp"
#include "dvrprof/simulate/cuda/gather.cuh"

namespace dvrprof::detail {

struct ClockJob {
  Delays delays;
  const SiteTraits* sites;        ///< By site id.
  const TextureTraits* textures;  ///< By allocation.
  const BlockTicks* blocks;
  DemandTally* accesses;  ///< [row][allocation]
  DemandTally* scopes;    ///< [row]
  u64* serial_ticks;      ///< By warp of the launch.
  u64* atomics;           ///< By atomic_group().
};

/// It carries over to the next window.
struct ClockState {
  WarpClock warp;
  MissClock misses;
};

/// What a lane works out for the record that it has read, while the others do theirs.
struct RecordTiming {
  BurstShape shape;  ///< If it starts a burst.
  u32 operations;    ///< If it is an atomic.
  u32 follows_in_line;

  __device__ static RecordTiming of(const ClockJob& job, const DeviceWindow& window, u32 i,
                                    u32 end) {
    const Record record = window.records[i];
    RecordTiming timing{};
    if (record.starts_burst()) {
      u32 count = 1;
      while (i + count != end && window.records[i + count].continues_burst()) ++count;
      timing.shape =
          shape_of(window.records + i, count, job.textures[window.outcomes[i].allocation],
                   job.delays.least_request);
    } else {
      timing.follows_in_line = line_of(window.sectors[i - 1]) == line_of(window.sectors[i]) &&
                               reaches_l2(record.kind(), window.outcomes[i - 1].l1_hit());
    }
    if (record.kind() == Kind::atomic) {
      timing.operations = atomic_operations(record, job.sites[record.site()]);
      AtomicAdd{}(job.atomics[atomic_group(window.sectors[i], window.outcomes[i].allocation)],
                  timing.operations);
    }
    return timing;
  }
};

/// Gives each lane the value that lane `from` has.
template <class T>
static __device__ __forceinline__ T from_lane(const T& value, u32 from) {
  u32 words[sizeof(T) / 4];
  static_assert(sizeof words == sizeof(T));
  memcpy(words, &value, sizeof words);
  for (u32& word : words) word = __shfl_sync(all_lanes, word, static_cast<int>(from));
  T result;
  memcpy(&result, words, sizeof words);
  return result;
}

/// All lanes run the same rules. Lane n keeps the sums of Need n.
/// The whole warp must call each function.
class SegmentClock {
 public:
  __device__ SegmentClock(const ClockJob& job, const ClockState& state)
      : job_(job), state_(state) {}

  __device__ const ClockState& state() const { return state_; }

  /// Says where the next amounts belong. `access` indexes ClockJob::accesses.
  __device__ void enter(u32 access, u32 scope_row) {
    if (access != access_) flush(job_.accesses, access_, of_access_);
    if (scope_row != scope_row_) flush(job_.scopes, scope_row_, of_scope_);
    access_ = access;
    scope_row_ = scope_row;
  }
  __device__ void enter_code(u32 scope_row) { enter(access_, scope_row); }

  __device__ void add_burst(const Record& head, const BurstShape& shape) {
    batch_ =
        state_.warp.add_burst(head, shape, job_.sites[head.site()], job_.delays, Add{*this, true});
  }

  /// For a record of the last burst that reached L2.
  __device__ void add_miss(Kind kind, const Outcome& outcome, u32 operations,
                           bool follows_in_line) {
    Add{*this, true}(Need::atomics, operations);
    state_.misses.add_miss(kind, outcome, follows_in_line, batch_, job_.delays, Add{*this, true});
  }

  __device__ void add_execution(const Record& event) {
    time_execution(event, job_.blocks[Execution::of(event).block], Add{*this, false});
  }

  __device__ void add_binding(const Record& event) {
    if ((event.lanes & 1) == 0 && event.lanes >> (warp_size - 1) == 0) return;
    enter_code(0);
    state_.warp.add_binding(event, Add{*this, false});
  }

  __device__ void finish(u32 warp) {
    flush(job_.accesses, access_, of_access_);
    flush(job_.scopes, scope_row_, of_scope_);
    if (lane_index() == 0) job_.serial_ticks[warp] += ticks_;
  }

 private:
  struct Add {
    SegmentClock& clock;
    bool is_access;

    __device__ __forceinline__ void operator()(Need need, u32 amount) const {
      const u32 own = lane_index() == static_cast<u32>(need) ? amount : 0;
      if (is_access) clock.of_access_ += own;
      clock.of_scope_ += own;
      if (is_serial(need)) clock.ticks_ += amount;
    }
  };

  __device__ static void flush(DemandTally* tallies, u32 index, u64& sum) {
    if (lane_index() < need_count) AtomicAdd{}(tallies[index].values[lane_index()], sum);
    sum = 0;
  }

  const ClockJob& job_;
  ClockState state_;
  u32 access_ = 0, scope_row_ = 0;
  u64 of_access_ = 0, of_scope_ = 0;
  Batch batch_ = no_batch;
  u64 ticks_ = 0;
};

}  // namespace dvrprof::detail
