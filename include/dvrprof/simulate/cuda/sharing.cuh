// The GPU simulator's second walk: see prices.hpp. A warp takes each segment, and lane l stands for
// lane l of the recorded warp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dvrprof/simulate/cuda/counters.cuh"
#include "dvrprof/simulate/prices.hpp"

namespace dvrprof::detail {

struct SharingJob {
  DeviceWindow window;
  PixelIndexer indexer;
  const LaneState* previous_states;
  LaneState* states;
  const ReadShare* read_shares;
  const u32* scope_maps;
  AccessPrices accesses;
  const u32* first_lines;
  const LinePrice* lines;
  u32 first_traffic_map;
  u64* maps;
  u64 map_stride;
  u32 unbound;  ///< The element for what has no pixel.
  UnmappedLayout layout;
  u64* unmapped;
  u64* digest;  ///< A part of it for each lane.
};

static __global__ void set_read_shares(const CellShare* list, u64 count, ReadShare* read_shares) {
  const u64 i = thread_index();
  if (i < count) read_shares[list[i].cell] = list[i].share;
}

/// A thread for each record. `totals` has several copies of `entries` elements, so that
/// neighbouring threads do not wait for one another's atomics.
static __global__ void sum_read_shares(SharingJob job, ShareTotal* totals, u32 entries,
                                       u32 copies) {
  const auto i = static_cast<u32>(thread_index());
  if (i >= job.window.record_count) return;
  const Record record = job.window.records[i];
  if (!is_load(record.kind())) return;
  const ReadShare share = job.read_shares[job.window.cells[i]];
  ShareTotal& total =
      totals[i % copies * entries +
             job.accesses.index_of(record.site(), job.window.outcomes[i].allocation)];
  AtomicAdd{}(total.l2, u64{record.repeats() + 1} * share.l2);
  AtomicAdd{}(total.dram, u64{record.repeats() + 1} * share.dram);
}

/// A lane's sum for one map. It goes to memory when the map or the pixel changes.
struct RunningShare {
  u32 map = Attribution::no_map;
  u64 sum = 0;

  __device__ void add(const SharingJob& job, u32 element, u32 to, u64 amount) {
    if (to != map) flush(job, element);
    map = to;
    sum += amount;
  }
  __device__ void flush(const SharingJob& job, u32 element) {
    if (map != Attribution::no_map) AtomicAdd{}(job.maps[map * job.map_stride + element], sum);
    sum = 0;
  }
};

/// The sums of a burst's records so far.
struct OpenBurst {
  Record head;
  u64 price;
  u32 lanes;
  u32 allocation, index;  ///< Those of the head. The index is that of its AccessPrice.
  bool has_all_lanes;     ///< Whether `lanes` has those of the records to come, too.
};

/// The whole warp must call each function, with the same arguments.
class LaneSharer {
 public:
  __device__ LaneSharer(const SharingJob& job, u32 pixel) : job_(job), pixel_(pixel) {
    elect_leaders();
  }

  __device__ u32 pixel() const { return pixel_; }

  __device__ void bind(u32 lanes, u32 pixel) {
    if (is_in(lanes)) {
      flush();
      pixel_ = pixel;
    }
    elect_leaders();
  }

  __device__ void add_traffic(const Record& record, u32 allocation, ReadShare share) {
    const u32 leaders = __ballot_sync(all_lanes, (record.lanes & represented_) != 0);
    const u32 bearers = leaders != 0 ? leaders : record.lanes & (0 - record.lanes);
    if (!is_in(bearers)) return;
    const u32 reads = record.repeats() + 1;
    // Maps of traffic may have any number, so they do not go through RunningShare::map.
    if (allocation != allocation_) flush_traffic();
    allocation_ = allocation;
    l2_ += share_of(reads * share.l2, count_bits(bearers));
    dram_ += share_of(reads * share.dram, count_bits(bearers));
  }

  /// Divides a price among the lanes. `index` is that of an AccessPrice.
  __device__ void add_access(u32 index, u64 price, u32 lanes, u32 scope) {
    const u64 each = price_per_lane(price, lanes);
    if (is_in(lanes)) {
      line_.add(job_, element(), job_.accesses.prices[index].line_map, each);
      buffer_.add(job_, element(), job_.accesses.prices[index].buffer_map, each);
    }
    add_to_frame(lanes, each, scope);
  }

  __device__ void add_burst(const OpenBurst& burst, u32 scope) {
    if (is_load(burst.head.kind()))
      add_unmapped(job_.layout.of_allocation(burst.allocation),
                   u64{burst.head.parts()} * count_bits(unbound_in(burst.lanes)));
    add_access(burst.index, burst.price, burst.lanes, scope);
  }

  __device__ void add_counted_event(const Record& event) {
    add_unmapped(job_.layout.of_site(event.site()), unmapped_count(event, unbound_in(event.lanes)));
  }

  __device__ void add_execution(const Record& event, u32 scope) {
    const u32 block = Execution::of(event).block;
    if (const u32 unbound = unbound_in(event.lanes)) {
      add_unmapped(job_.layout.of_block(block), count_bits(unbound));
      add_unmapped(job_.layout.of_whole_block(block), unbound == event.lanes ? 1 : 0);
    }
    u64 all = 0;
    for (u32 i = job_.first_lines[block]; i != job_.first_lines[block + 1]; ++i) {
      const u64 each = price_per_lane(job_.lines[i].of(event), event.lanes);
      if (is_in(event.lanes)) line_.add(job_, element(), job_.lines[i].map, each);
      all += each;
    }
    add_to_frame(event.lanes, all, scope);
  }

  /// A lane may call this alone.
  __device__ void flush() {
    RunningShare{Attribution::cost, cost_}.flush(job_, element());
    RunningShare{Attribution::idle, idle_}.flush(job_, element());
    cost_ = idle_ = 0;
    line_.flush(job_, element());
    buffer_.flush(job_, element());
    scope_.flush(job_, element());
    flush_traffic();
  }

 private:
  __device__ static bool is_in(u32 lanes) { return (lanes >> lane_index() & 1) != 0; }
  __device__ u32 element() const { return pixel_ == no_pixel ? job_.unbound : pixel_; }

  __device__ u32 unbound_in(u32 lanes) const { return lanes & unbound_; }

  __device__ void add_unmapped(u32 index, u64 amount) const {
    if (lane_index() == 0) AtomicAdd{}(job_.unmapped[index], amount);
  }

  __device__ void elect_leaders() {
    unbound_ = __ballot_sync(all_lanes, pixel_ == no_pixel);
    const u32 peers = __match_any_sync(all_lanes, pixel_);
    represented_ = pixel_ != no_pixel && is_first_of(peers) ? peers : 0;
  }

  __device__ void add_to_frame(u32 lanes, u64 each, u32 scope) {
    if (is_in(lanes)) {
      cost_ += each;
      scope_.add(job_, element(), job_.scope_maps[scope], each);
    } else {
      idle_ += each * count_bits(lanes);
    }
  }

  __device__ void flush_traffic() {
    u64* const first =
        job_.maps + (job_.first_traffic_map + 2 * allocation_) * job_.map_stride + element();
    AtomicAdd{}(first[0], l2_);
    AtomicAdd{}(first[job_.map_stride], dram_);
    l2_ = dram_ = 0;
  }

  const SharingJob& job_;
  u32 pixel_, unbound_ = 0, represented_ = 0, allocation_ = 0;
  u64 cost_ = 0, idle_ = 0, l2_ = 0, dram_ = 0;
  RunningShare line_, buffer_, scope_;
};

/// A record, and what the tables say of it if it is an access.
struct PricedRecord {
  Record record;
  u64 price;
  ReadShare share;
  u32 allocation, index, ends_burst;

  __device__ static PricedRecord of(const SharingJob& job, u32 i, u32 end) {
    const DeviceWindow& window = job.window;
    const Record record = window.records[i];
    if (!record.is_access()) return {record, 0, {}, 0, 0, 0};
    const u32 allocation = window.outcomes[i].allocation;
    const u32 index = job.accesses.index_of(record.site(), allocation);
    const AccessPrice& price = job.accesses.prices[index];
    const ReadShare share = is_load(record.kind()) ? job.read_shares[window.cells[i]] : ReadShare{};
    return {record, price.of_requests(record) + price.of_sectors(record, share),
            share,  allocation,
            index,  i + 1 == end || !window.records[i + 1].continues_burst() ? 1U : 0U};
  }
};

static __global__ void share_segments(SharingJob job) {
  const u64 index = thread_index() / warp_size;
  const u32 lane = lane_index();
  const DeviceWindow& window = job.window;
  if (index >= window.segment_count) return;

  LaneState state = LaneState::before(window.segments[index], job.previous_states);
  LaneSharer sharer(job, state.pixel);
  const u32 end = window.offsets[index + 1];
  OpenBurst burst{};
  u64 digest = 0;
  // Each lane looks one record up, so that the walk itself waits for no memory.
  for (u32 base = window.offsets[index]; base < end; base += warp_size) {
    const u32 batch = ::min(end - base, warp_size);
    const PricedRecord mine =
        lane < batch ? PricedRecord::of(job, base + lane, end) : PricedRecord{};
    u32 my_pixel = no_pixel;  // of the lowest lane of `mine`, if that starts a burst
    for (u32 i = 0; i < batch; ++i) {
      Record record{0, from_lane(mine.record.lanes, i), from_lane(mine.record.info, i)};
      if (!record.is_access()) {
        const Kind kind = record.kind();
        record.payload = from_lane(mine.record.payload, i);
        if (kind == Kind::executed) sharer.add_execution(record, state.scope_of(record.lanes));
        if (is_counted_event(kind)) sharer.add_counted_event(record);
        if (kind == Kind::pixel) sharer.bind(record.lanes, job.indexer.index_of(record.payload));
        if ((kind == Kind::enter_scope || kind == Kind::leave_scope) &&
            (record.lanes >> lane & 1) != 0)
          state.scopes.apply(record);
        continue;
      }
      const u32 allocation = from_lane(mine.allocation, i);
      if (record.starts_burst()) {
        burst = {record, 0, 0, allocation, from_lane(mine.index, i), false};
        const u32 pixel = from_lane(sharer.pixel(), __ffs(static_cast<int>(record.lanes)) - 1);
        if (lane == i) my_pixel = pixel;
      }
      burst.lanes |= record.lanes;
      if (allocation == burst.allocation) {
        burst.price += from_lane(mine.price, i);
      } else {
        // A record of another allocation is charged at once, to all the burst's lanes.
        for (u32 k = base + i;
             !burst.has_all_lanes && k != end && window.records[k].continues_burst(); ++k)
          burst.lanes |= window.records[k].lanes;
        burst.has_all_lanes = true;
        sharer.add_access(from_lane(mine.index, i), from_lane(mine.price, i), burst.lanes,
                          state.scope_of(burst.head.lanes));
      }
      if (const ReadShare share = from_lane(mine.share, i); share.l2 != 0 || share.dram != 0)
        sharer.add_traffic(record, allocation, share);
      if (from_lane(mine.ends_burst, i) != 0)
        sharer.add_burst(burst, state.scope_of(burst.head.lanes));
    }
    if (mine.record.starts_burst() && is_load(mine.record.kind()))
      digest +=
          digest_of(window.sectors[base + lane], mine.record.lanes, my_pixel, job.indexer.frame);
  }
  AtomicAdd{}(job.digest[lane], digest);
  sharer.flush();
  state.pixel = sharer.pixel();
  job.states[index * warp_size + lane] = state;
}

/// The walker of Prices::share_all().
class DeviceWalker {
 public:
  DeviceWalker(const Replay& replay, Counters& counters, const Prices& prices,
               Primitives& primitives)
      : replay_(replay),
        shares_(counters.attribution),
        primitives_(primitives),
        gatherer_(replay, counters.cells) {
    const std::vector<u32>& tiles = replay.tile_indices;
    job_.indexer = {
        {replay.width, replay.height}, tile_indices_.upload(tiles), static_cast<u32>(tiles.size())};
    job_.read_shares = read_shares_.zeroed(counters.uses.size());
    job_.scope_maps = scope_maps_.upload(prices.scope_maps);
    job_.first_traffic_map = shares_.of_traffic(0);
    job_.unbound = static_cast<u32>(replay.map_size());
    job_.map_stride = divide_up(replay.map_size() + 1, map_page_pixels) * map_page_pixels;
    job_.layout = unmapped_layout(replay);
  }

  std::vector<ShareTotal> sum_shares(const PassPrices& pass, const std::vector<LaunchRun>& runs) {
    job_.accesses = {first_accesses_.upload(pass.first_accesses), accesses_.upload(pass.accesses)};
    const auto entries = static_cast<u32>(pass.accesses.size());
    const u32 copies = std::clamp(8192 / entries, 1U, 256U);
    ShareTotal* const on_device = totals_.zeroed(std::size_t{entries} * copies);
    for_each_window_of(runs, [&] {
      run_kernel(sum_read_shares, job_.window.record_count, job_, on_device, entries, copies);
    });
    const std::vector<ShareTotal> all = download(on_device, std::size_t{entries} * copies);
    std::vector<ShareTotal> totals(entries);
    for (std::size_t i = 0; i < all.size(); ++i) {
      totals[i % entries].l2 += all[i].l2;
      totals[i % entries].dram += all[i].dram;
    }
    return totals;
  }

  std::vector<u64> charge(const PassPrices& pass, const std::vector<LaunchRun>& runs,
                          std::vector<PixelMap>& weights) {
    job_.accesses.prices = accesses_.upload(pass.accesses);
    job_.first_lines = first_lines_.upload(pass.first_lines);
    job_.lines = lines_.upload(pass.lines);
    job_.maps = maps_.zeroed(weights.size() * job_.map_stride);
    job_.unmapped = unmapped_.zeroed(job_.layout.size());
    job_.digest = digest_.zeroed(warp_size);
    for_each_window_of(runs, [&] {
      const u64 lanes = u64{job_.window.segment_count} * warp_size;
      std::swap(states_, previous_states_);
      job_.previous_states = previous_states_.data();
      job_.states = states_.reserve(lanes);
      run_kernel(share_segments, lanes, job_);
    });
    DeviceCounters::download_maps(job_.maps, weights, primitives_);
    for (const u64 part : download(job_.digest, warp_size)) shares_.digest += part;
    return download(job_.unmapped, job_.layout.size());
  }

 private:
  /// Calls visit() with each window in the job.
  template <class Visit>
  void for_each_window_of(const std::vector<LaunchRun>& runs, const Visit& visit) {
    for (const LaunchRun& run : runs) {
      const u64 cells = run.shares->size();
      run_kernel(set_read_shares, cells, cell_shares_.upload(*run.shares), cells,
                 read_shares_.data());
      for (const OrderedLaunch* launch = run.first; launch != run.end; ++launch) {
        WindowCutter cutter = cut_into_windows(*launch, replay_.options, max_window_rounds);
        while (const Window* window = cutter.next()) {
          job_.window = gatherer_.gather(*launch, *window, nullptr, primitives_);
          visit();
        }
      }
    }
  }

  const Replay& replay_;
  Attribution& shares_;
  Primitives& primitives_;
  WindowGatherer gatherer_;
  SharingJob job_{};
  DeviceArray<CellShare> cell_shares_;
  DeviceArray<ReadShare> read_shares_;
  DeviceArray<AccessPrice> accesses_;
  DeviceArray<ShareTotal> totals_;
  DeviceArray<LinePrice> lines_;
  DeviceArray<u32> tile_indices_, scope_maps_, first_accesses_, first_lines_;
  DeviceArray<u64> maps_, unmapped_, digest_;
  DeviceArray<LaneState> states_, previous_states_;
};

inline void share_on_gpu(const Replay& replay, Counters& counters, Primitives& primitives) {
  Prices prices(replay, counters);
  DeviceWalker walker(replay, counters, prices, primitives);
  prices.share_all(walker);
}

}  // namespace dvrprof::detail
