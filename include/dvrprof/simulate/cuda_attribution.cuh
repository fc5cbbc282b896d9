// The GPU simulator's last stage: adds the outcomes of a window's records to pixels and totals.
//
// A warp takes each segment and reads 32 records at a time. For the pixels, lane l stands for lane
// l of the recorded warp; for the totals, each lane stands for the record that it read.
#pragma once

#include <utility>

#include "dvrprof/simulate/cuda_gather.cuh"

namespace dvrprof::detail {

/// What events have told a recorded lane so far.
struct LaneState {
  u32 pixel;
  ScopeStack scopes;
};

struct AttributionJob {
  DeviceWindow window;
  u32 width, height;
  const LaneState* previous_states;  ///< By segment of the window before, and lane.
  LaneState* states;
  u64* planes;
  Tally *allocations, *sites, *scopes;
  u64* out_of_frame;
};

/// One lane's counts for its pixel, held back until the pixel or the allocation changes.
class PixelCounts {
 public:
  __device__ PixelCounts(const AttributionJob& job, u32 pixel)
      : planes_(job.planes), plane_size_(u64{job.width} * job.height), pixel_(pixel) {}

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

  __device__ void add_load(const Record& record, u32 allocation, bool l1_hit, bool l2_hit) {
    if (record.starts_burst()) {
      warp_requests_ += represented_ != 0 ? record.parts() : 0;
      request_counted_ = false;
    }
    if (allocation != allocation_) {
      flush_allocation();
      allocation_ = allocation;
    }
    if ((record.lanes & represented_) == 0) return;
    if (!request_counted_) {
      requests_ += record.parts();
      active_lanes_ += record.parts() * record.active_lanes();
      request_counted_ = true;
    }
    sectors_ += record.repeats() + 1;
    l1_hits_ += record.repeats() + (l1_hit ? 1 : 0);
    l2_hits_ += l2_hit ? 1 : 0;
  }

  __device__ void flush() {
    move_to(Plane::requests, requests_);
    move_to(Plane::active_lanes, active_lanes_);
    move_to(Plane::warp_requests, warp_requests_);
    flush_allocation();
  }

 private:
  __device__ void flush_allocation() {
    move_to(Plane::of(allocation_, Plane::sectors), sectors_);
    move_to(Plane::of(allocation_, Plane::l1_hits), l1_hits_);
    move_to(Plane::of(allocation_, Plane::l2_hits), l2_hits_);
  }

  __device__ void move_to(u32 plane, u32& count) {
    if (count != 0) atomicAdd(planes_ + plane * plane_size_ + pixel_, u64{count});
    count = 0;
  }

  u64* planes_;
  u64 plane_size_;
  u32 pixel_;
  u32 represented_ = 0;
  u32 allocation_ = 0;
  bool request_counted_ = false;
  // A window has too few requests to overflow these.
  u32 requests_ = 0, active_lanes_ = 0, warp_requests_ = 0;
  u32 sectors_ = 0, l1_hits_ = 0, l2_hits_ = 0;
};

/// What 32 records add to a Tally.
class BatchTally {
 public:
  /// A lane without an access passes a record with no lanes.
  __device__ BatchTally(const Record& record, const Outcome& outcome)
      : counts_(record.lanes != 0 && record.is_access()),
        traffic_(Tally::traffic_of(record.kind())) {
    const u64 requests = record.starts_burst() ? record.parts() : 0;
    shares_ = requests << requests_at | requests * record.active_lanes() << lanes_at |
              u64{record.repeats() + 1} << sectors_at;
    if (traffic_ != Tally::loads) return;
    shares_ |= u64{record.repeats() + (outcome.l1_hit() ? 1 : 0)} << l1_at |
               u64{outcome.l2_hit() ? 1U : 0U} << l2_at | u64{outcome.dram_sectors()} << dram_at;
  }

  /// Adds each lane's record to tallies[index], with one set of atomics for each distinct index.
  /// The whole warp must call it.
  __device__ void add_to(Tally* tallies, u32 index, u32 lane) const {
    const u32 peers = __match_any_sync(all_lanes, counts_ ? index * 4 + traffic_ : ~0U);
    const u64 sum = sum_from_here(peers, lane);
    if (!counts_ || (peers & ((1U << lane) - 1)) != 0) return;
    const auto add = [&](u32 field, u64 count) {
      if (count != 0) atomicAdd(&tallies[index].count[field], count);
    };
    add(Tally::of(traffic_, Tally::requests), sum >> requests_at & 255);
    add(Tally::of(traffic_, Tally::active_lanes), sum >> lanes_at);
    add(Tally::of(traffic_, Tally::sectors), sum >> sectors_at & 255);
    add(Tally::l1_hits, sum >> l1_at & 255);
    add(Tally::l2_hits, sum >> l2_at & 255);
    add(Tally::dram_sectors, sum >> dram_at & 255);
  }

 private:
  // Where each count lies in `shares_`. Over 32 records all but the last stay below 256.
  static constexpr u32 requests_at = 0, sectors_at = 8, l1_at = 16, l2_at = 24, dram_at = 32,
                       lanes_at = 40;

  /// The sum over this lane and its higher peers, by pointer jumping along the list of peers.
  __device__ u64 sum_from_here(u32 peers, u32 lane) const {
    u64 sum = shares_;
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
  u64 shares_;
};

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
    const u32 my_result =
        u32{outcome.allocation} << 2 | (outcome.l2_hit() ? 2 : 0) | (outcome.l1_hit() ? 1 : 0);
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
        const u32 result = __shfl_sync(all_lanes, my_result, from);
        if (is_load(record.kind())) {
          counts.add_load(record, result >> 2, (result & 1U) != 0, (result & 2U) != 0);
        }
      } else if (record.kind() == Kind::pixel) {
        const u32 pixel =
            pixel_index(__shfl_sync(all_lanes, mine.payload, from), job.width, job.height);
        if (affected) {
          counts.bind(pixel);
          out_of_frame += pixel == no_pixel ? 1 : 0;
        }
        counts.elect(lane);
      } else if (affected) {
        state.scopes.apply(record);
        lane_scope = state.scopes.innermost();
      }
    }

    const BatchTally tally(mine, outcome);
    tally.add_to(job.allocations, outcome.allocation, lane);
    tally.add_to(job.sites, mine.site(), lane);
    tally.add_to(job.scopes, my_scope, lane);
  }

  counts.flush();
  if (out_of_frame != 0) atomicAdd(job.out_of_frame, u64{out_of_frame});
  state.pixel = counts.pixel();
  job.states[index * warp_size + lane] = state;
}

/// The frame's counters on the device.
class DeviceCounters {
 public:
  explicit DeviceCounters(const Replay& replay) : replay_(replay) {
    planes_.zeroed(Plane::count(replay.allocations()) * replay.pixels());
    allocations_.zeroed(replay.allocations());
    sites_.zeroed(replay.trace.sites.size());
    scopes_.zeroed(replay.trace.sites.size());
    out_of_frame_.zeroed(1);
  }

  /// Takes the windows in order.
  void add(const DeviceWindow& window) {
    const u64 lanes = u64{window.segment_count} * warp_size;
    std::swap(states_, previous_states_);
    run_kernel(attribute_segments, lanes,
               AttributionJob{window, replay_.width, replay_.height, previous_states_.data(),
                              states_.reserve(lanes), planes_.data(), allocations_.data(),
                              sites_.data(), scopes_.data(), out_of_frame_.data()});
  }

  void copy_to(Counters& counters) const {
    for (u64 plane = 0; plane < counters.planes.size(); ++plane) {
      download(counters.planes[plane].data(), planes_.data() + plane * replay_.pixels(),
               replay_.pixels());
    }
    download(counters.allocations.data(), allocations_.data(), counters.allocations.size());
    download(counters.sites.data(), sites_.data(), counters.sites.size());
    download(counters.scopes.data(), scopes_.data(), counters.scopes.size());
    download(&counters.out_of_frame, out_of_frame_.data(), 1);
  }

 private:
  const Replay& replay_;
  DeviceArray<u64> planes_, out_of_frame_;
  DeviceArray<Tally> allocations_, sites_, scopes_;
  DeviceArray<LaneState> states_, previous_states_;
};

}  // namespace dvrprof::detail
