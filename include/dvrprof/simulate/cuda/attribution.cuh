// The GPU simulator's last stage: adds the outcomes of a window's records to pixels and totals.
//
// A warp takes each segment and reads 32 records at a time. For the pixels, lane l stands for lane
// l of the recorded warp; for the totals, each lane stands for the record that it read.
#pragma once

#include "dvrprof/simulate/cuda/gather.cuh"

namespace dvrprof::detail {

/// The scopes that one lane is in, as site ids.
struct ScopeStack {
  u32 depth;
  u16 sites[max_scope_depth];

  __device__ void apply(const Record& event) {
    if (event.kind() == Kind::enter_scope) {
      if (depth < max_scope_depth) sites[depth] = static_cast<u16>(event.site());
      ++depth;
    } else if (depth != 0) {
      --depth;
    }
  }

  /// 0 outside every scope.
  __device__ u32 innermost() const {
    return depth == 0 ? 0 : sites[::min(depth, max_scope_depth) - 1];
  }
};

/// What events have told a recorded lane so far.
struct LaneState {
  u32 pixel;
  ScopeStack scopes;
};

struct AttributionJob {
  DeviceWindow window;
  Places places;
  const LaneState* previous_states;  ///< By segment of the window before, and lane.
  LaneState* states;
  u64* planes;
  u64 plane_size;
  const u16* site_rows;  ///< By site id: its row in `accesses` and `scopes`.
  u32 allocations, untagged;
  Tally* accesses;  ///< By row and allocation.
  Tally* scopes;    ///< By row, and 1 for textures or 0 for the rest.
  u32 l1_depth;
  u64* reaches;
  u64* out_of_frame;
  const MeterSlot* meter_slots;
  MeterTally* meters;
  u32 first_meter_plane;
};

/// What the pixels need of an Outcome, in one word for a shuffle.
struct Result {
  u32 bits;

  __device__ static Result of(const Outcome& outcome) {
    return {u32{outcome.allocation} << 5 | outcome.dram_sectors() << 2 |
            (outcome.l2_hit() ? 2 : 0) | (outcome.l1_hit() ? 1 : 0)};
  }
  __device__ bool l1_hit() const { return (bits & 1) != 0; }
  __device__ bool l2_hit() const { return (bits & 2) != 0; }
  __device__ u32 dram_sectors() const { return bits >> 2 & 7; }
  __device__ u32 allocation() const { return bits >> 5; }
};

/// One lane's counts for its pixel, held back until the pixel or the allocation changes.
class PixelCounts {
 public:
  __device__ PixelCounts(const AttributionJob& job, u32 pixel)
      : planes_(job.planes), plane_size_(job.plane_size), pixel_(pixel) {}

  __device__ u32 pixel() const { return pixel_; }

  __device__ void bind(u32 pixel) {
    flush();
    pixel_ = pixel;
  }

  /// Finds the lanes that share the pixel; the lowest counts for all. The whole warp must call it.
  __device__ void elect(u32 lane) {
    const u32 peers = __match_any_sync(all_lanes, pixel_);
    represented_ = pixel_ != no_pixel && (peers & ((1U << lane) - 1)) == 0 ? peers : 0;
  }

  /// The whole warp must call it.
  __device__ void add_load(const Record& record, const Result& result, u32 lane) {
    const u32 allocation = result.allocation();
    if (record.starts_burst()) {
      if (textures_ != (record.kind() == Kind::texture)) {
        flush_requests();
        textures_ = !textures_;
      }
      warp_requests_ += represented_ != 0 ? record.parts() : 0;
      request_counted_ = false;
    }
    if (allocation != allocation_) {
      flush_allocation();
      allocation_ = allocation;
    }
    const bool touches = (record.lanes & represented_) != 0;
    if (!result.l1_hit()) {
      // Bytes are shared out among the pixels, and the first gets what is left over.
      const u32 leaders = __ballot_sync(all_lanes, touches);
      const auto share = [&](u32 bytes) {
        const auto sharers = static_cast<u32>(__popc(leaders));
        return bytes / sharers + ((leaders & ((1U << lane) - 1)) == 0 ? bytes % sharers : 0);
      };
      if (touches) {
        l2_hits_ += result.l2_hit() ? 1 : 0;
        l2_bytes_ += share(sector_bytes);
        dram_bytes_ += share(result.dram_sectors() * sector_bytes);
      }
    }
    if (!touches) return;
    if (!request_counted_) {
      requests_ += record.parts();
      active_lanes_ += record.parts() * record.active_lanes();
      request_counted_ = true;
    }
    sectors_ += record.repeats() + 1;
    l1_hits_ += record.repeats() + (result.l1_hit() ? 1 : 0);
    used_bytes_ += (record.repeats() + 1) * record.used_bytes();
  }

  /// `plane` is the first of the event's meter.
  __device__ void add_meter(const Record& event, u32 plane, u32 lane) {
    if (event.kind() == Kind::count) {
      if ((event.lanes >> lane & 1) != 0 && pixel_ != no_pixel) add_to(plane, event.payload);
    } else if ((event.lanes & represented_) != 0) {
      add_to(plane + BranchMap::executions, 1);
      add_to(plane + BranchMap::active_lanes, __popc(event.lanes));
      add_to(plane + BranchMap::divergent, diverges(event) ? 1 : 0);
    }
  }

  __device__ void flush() {
    flush_requests();
    flush_allocation();
  }

 private:
  __device__ void flush_requests() {
    move_to(Plane::of(textures_, Plane::requests), requests_);
    move_to(Plane::of(textures_, Plane::active_lanes), active_lanes_);
    move_to(Plane::of(textures_, Plane::warp_requests), warp_requests_);
  }

  __device__ void flush_allocation() {
    if (sectors_ == 0) return;
    move_to(Plane::of(allocation_, Plane::sectors), sectors_);
    move_to(Plane::of(allocation_, Plane::used_bytes), used_bytes_);
    move_to(Plane::of(allocation_, Plane::l2_bytes), l2_bytes_);
    move_to(Plane::of(allocation_, Plane::dram_bytes), dram_bytes_);
    move_to(Plane::of(allocation_, Plane::l1_hits), l1_hits_);
    move_to(Plane::of(allocation_, Plane::l2_hits), l2_hits_);
  }

  __device__ void add_to(u32 plane, u64 count) const {
    if (count != 0) atomicAdd(planes_ + plane * plane_size_ + pixel_, count);
  }

  __device__ void move_to(u32 plane, u32& count) {
    add_to(plane, count);
    count = 0;
  }

  u64* planes_;
  u64 plane_size_;
  u32 pixel_;
  u32 represented_ = 0;
  u32 allocation_ = 0;
  bool request_counted_ = false;
  bool textures_ = false;  ///< What the requests in hand are.
  // A window has too few requests to overflow these.
  u32 requests_ = 0, active_lanes_ = 0, warp_requests_ = 0;
  u32 sectors_ = 0, l1_hits_ = 0, l2_hits_ = 0, used_bytes_ = 0, l2_bytes_ = 0, dram_bytes_ = 0;
};

/// What 32 records add to a Tally.
class BatchTally {
 public:
  /// A lane without an access passes a record with no lanes.
  __device__ BatchTally(const Record& record, const Outcome& outcome)
      : counts_(record.lanes != 0 && record.is_access()),
        traffic_(Tally::traffic_of(record.kind())) {
    const u64 requests = record.starts_burst() ? record.parts() : 0;
    const u64 sectors = record.repeats() + 1;
    asked_ = requests << requests_at | requests * record.active_lanes() << lanes_at |
             sectors << sectors_at;
    if (traffic_ != Tally::loads) return;
    asked_ |= (requests == 0 ? 0 : requests - 1) << split_at | sectors * record.used_bytes()
                                                                   << used_at;
    if (outcome.l1_hit()) return;
    missed_ = u64{1} << 8 * static_cast<u32>(outcome.l1) |
              u64{outcome.l2_hit() ? 1U : 0U} << l2_at | u64{outcome.dram_sectors()} << dram_at;
  }

  /// Adds each lane's record to tallies[index], with one set of atomics for each distinct index.
  /// The whole warp must call it.
  __device__ void add_to(Tally* tallies, u32 index, u32 lane) const {
    const u32 peers = __match_any_sync(all_lanes, counts_ ? index * 4 + traffic_ : ~0U);
    const u64 asked = sum_from_here(asked_, peers, lane);
    const u64 missed = sum_from_here(missed_, peers, lane);
    if (!counts_ || (peers & ((1U << lane) - 1)) != 0) return;
    const auto add = [&](u32 field, u64 count) {
      if (count != 0) atomicAdd(&tallies[index].count[field], count);
    };
    add(Tally::of(traffic_, Tally::requests), asked >> requests_at & 255);
    add(Tally::of(traffic_, Tally::active_lanes), asked >> lanes_at & 0xffff);
    add(Tally::of(traffic_, Tally::sectors), asked >> sectors_at & 255);
    add(Tally::split_requests, asked >> split_at & 255);
    add(Tally::used_bytes, asked >> used_at);
    if (missed == 0) return;
    for (u32 cause = 1; cause <= static_cast<u32>(L1Result::bypassed); ++cause) {
      add(Tally::of(static_cast<L1Result>(cause)), missed >> 8 * cause & 255);
    }
    add(Tally::l2_hits, missed >> l2_at & 255);
    add(Tally::dram_sectors, missed >> dram_at);
  }

 private:
  // Where each count lies in `asked_`, with room for the sum over 32 records.
  static constexpr u32 requests_at = 0, sectors_at = 8, split_at = 16, lanes_at = 24, used_at = 40;
  // And in `missed_`, after a byte for each L1Result.
  static constexpr u32 l2_at = 40, dram_at = 48;

  /// The sum over this lane and its higher peers, by pointer jumping along the list of peers.
  __device__ static u64 sum_from_here(u64 sum, u32 peers, u32 lane) {
    int next = __ffs(static_cast<int>(peers & ~1U << lane)) - 1;
#pragma unroll
    for (u32 reach = 1; reach < warp_size; reach *= 2) {
      const u64 further = __shfl_sync(all_lanes, sum, next);
      const int after = __shfl_sync(all_lanes, next, next);
      if (next < 0) continue;
      sum += further;
      next = after;
    }
    return sum;
  }

  bool counts_;
  Tally::Traffic traffic_;
  u64 asked_ = 0, missed_ = 0;
};

[[maybe_unused]] static __device__ inline void add_to_meter(MeterTally& tally,
                                                            const Record& event) {
  const MeterTally more = MeterTally::of(event, __popc(event.lanes), __popcll(event.payload));
  atomicAdd(&tally.executions, more.executions);
  atomicAdd(&tally.active_lanes, more.active_lanes);
  atomicAdd(&tally.sum, more.sum);
  if (more.divergent != 0) atomicAdd(&tally.divergent, more.divergent);
}

static __global__ void attribute_segments(AttributionJob job) {
  const u64 index = thread_index() / warp_size;
  const u32 lane = threadIdx.x % warp_size;
  const DeviceWindow& window = job.window;
  if (index >= window.segment_count) return;

  const u32 previous = window.segments[index].previous;
  LaneState state = previous == Segment::fresh
                        ? LaneState{no_pixel, {}}
                        : job.previous_states[u64{previous} * warp_size + lane];
  PixelCounts counts(job, state.pixel);
  counts.elect(lane);
  u32 lane_scope = state.scopes.innermost();
  u32 request_scope = 0;
  u32 out_of_frame = 0;

  const u32 end = window.offsets[index + 1];
  for (u32 base = window.offsets[index]; base < end; base += warp_size) {
    const u32 batch = ::min(end - base, warp_size);
    const Record mine = lane < batch ? window.records[base + lane] : Record{};
    const Outcome outcome =
        lane < batch && mine.is_access() ? window.outcomes[base + lane] : Outcome{};
    const Result my_result = Result::of(outcome);
    u32 my_scope = 0;

    for (u32 i = 0; i < batch; ++i) {
      const int from = static_cast<int>(i);
      const Record record{0, __shfl_sync(all_lanes, mine.lanes, from),
                          __shfl_sync(all_lanes, mine.info, from)};
      const bool affected = (record.lanes >> lane & 1U) != 0;
      if (record.is_access()) {
        if (record.starts_burst()) {
          request_scope =
              __shfl_sync(all_lanes, lane_scope, __ffs(static_cast<int>(record.lanes)) - 1);
        }
        if (lane == i) my_scope = request_scope;
        const Result result{__shfl_sync(all_lanes, my_result.bits, from)};
        if (is_load(record.kind())) counts.add_load(record, result, lane);
      } else if (record.kind() == Kind::pixel) {
        const u64 binding = __shfl_sync(all_lanes, mine.payload, from);
        const u32 pixel = job.places.of(binding);
        if (affected) {
          counts.bind(pixel);
          out_of_frame += pixel == no_pixel && binding != cleared_pixel ? 1 : 0;
        }
        counts.elect(lane);
      } else if (is_meter(record.kind())) {
        const Record event{__shfl_sync(all_lanes, mine.payload, from), record.lanes, record.info};
        const MeterSlot meter = job.meter_slots[event.site()];
        if (meter.kind != event.kind()) continue;
        counts.add_meter(event, job.first_meter_plane + meter.first_map, lane);
        if (lane == i) add_to_meter(job.meters[meter.index], event);
      } else if (affected) {
        state.scopes.apply(record);
        lane_scope = state.scopes.innermost();
      }
    }

    const BatchTally tally(mine, outcome);
    tally.add_to(job.accesses, job.site_rows[mine.site()] * job.allocations + outcome.allocation,
                 lane);
    tally.add_to(job.scopes,
                 2 * job.site_rows[my_scope] + (outcome.allocation > job.untagged ? 1 : 0), lane);
    if (lane < batch && is_load(mine.kind()) && uses_l1(mine.kind())) {
      count_in(job.reaches, outcome.allocation * (job.l1_depth + 1) + outcome.reach);
    }
  }

  counts.flush();
  if (out_of_frame != 0) atomicAdd(job.out_of_frame, u64{out_of_frame});
  state.pixel = counts.pixel();
  job.states[index * warp_size + lane] = state;
}

}  // namespace dvrprof::detail
