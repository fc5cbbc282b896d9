// The GPU simulator's first stage: lays the records of a window out in one array, segment after
// segment, and gives each its sector, allocation, L1 set and round.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "dvrprof/simulate/counters.hpp"
#include "dvrprof/simulate/cuda/cache.cuh"
#include "dvrprof/trace/stream_io.hpp"

namespace dvrprof::detail {

static __global__ void list_device_streams(ChunkPool pool, Stream* streams, u32* count) {
  const u64 index = thread_index();
  if (index >= pool.warp_slots || !is_chunk(pool.warps[index].first)) return;
  const WarpSlot slot = pool.warps[index];
  u64 bursts = 0;
  u64 records = 0;
  for (u32 chunk = slot.first; is_chunk(chunk); chunk = pool.headers[chunk].next) {
    bursts += pool.headers[chunk].fill.bursts();
    records += pool.headers[chunk].fill.records();
  }
  if (records == 0) return;
  streams[atomicAdd(count, 1U)] = {{slot.key}, bursts, records, bursts, slot.first, nullptr};
}

/// Each warp's name and burst count: all of a trace in the ring that the host gets to see.
inline std::vector<Stream> device_streams(const ChunkPool& pool) {
  if (pool.chunks == 0) return {};
  DeviceArray<Stream> streams;
  DeviceArray<u32> count;
  run_kernel(list_device_streams, pool.warp_slots, pool,
             streams.reserve(std::min(pool.chunks, pool.warp_slots)), count.zeroed(1));
  return download(streams.data(), download(count.data(), 1)[0]);
}

/// A position in a warp's list of chunks.
struct ChunkCursor {
  u32 chunk;
  u32 record, burst;  ///< How many records and bursts of the chunk lie before it.
};

/// Where a segment's records are: first some in the pool, then some uploaded from the host.
struct SegmentSource {
  ChunkCursor start;  ///< The host fills this in for a fresh stream, measure_segments otherwise.
  u32 device_bursts;
  u32 upload_begin, upload_records;
};

/// A thread for each segment. It hops over whole chunks, and searches only the last.
static __global__ void measure_segments(ChunkPool pool, const Segment* segments,
                                        SegmentSource* sources, u32 count,
                                        const ChunkCursor* previous_ends, ChunkCursor* ends,
                                        u32* sizes) {
  const u64 index = thread_index();
  if (index >= count) return;
  SegmentSource& source = sources[index];
  const u32 previous = segments[index].previous;
  if (previous != Segment::fresh) source.start = previous_ends[previous];

  ChunkCursor at = source.start;
  u32 wanted = source.device_bursts;
  u32 records = 0;
  while (is_chunk(at.chunk)) {
    const Fill fill = pool.headers[at.chunk].fill;
    if (fill.bursts() - at.burst > wanted) {
      at.burst += wanted;
      for (const Record* chunk = pool.chunk(at.chunk);; ++at.record, ++records) {
        if (chunk[at.record].starts_burst() && wanted-- == 0) break;
      }
      break;
    }
    wanted -= fill.bursts() - at.burst;
    records += fill.records() - at.record;
    at = {pool.headers[at.chunk].next, 0, 0};
  }
  ends[index] = at;
  sizes[index] = records + source.upload_records;
}

/// A window on the device. The arrays after `offsets` have an element for each record.
struct DeviceWindow {
  u64 first_round;
  u32 segment_count, record_count;
  const Segment* segments;
  const u32* offsets;  ///< Where each segment begins, and the last one ends.
  Record* records;
  u64* sectors;
  Outcome* outcomes;
  u32* cells;
  Lookups l1;  ///< All zeros if no cache is to be replayed.
};

struct GatherJob {
  ChunkPool pool;
  const SegmentSource* sources;
  const Record* uploaded;
  const AddressRange* ranges;
  u32 range_count;
  const Cells* cells;
  u32 partitions;
  DeviceWindow window;
};

/// A warp for each segment, a lane for each record.
static __global__ void gather_segments(GatherJob job) {
  const u64 index = thread_index() / warp_size;
  const u32 lane = threadIdx.x % warp_size;
  const DeviceWindow& window = job.window;
  if (index >= window.segment_count) return;
  const Segment segment = window.segments[index];
  const SegmentSource source = job.sources[index];
  const CacheShape l1 = window.l1.shape;
  u32 out = window.offsets[index];
  u64 bursts = segment.first_burst;

  const auto copy = [&](const Record* from, u32 count) {
    for (u32 base = 0; base < count; base += warp_size) {
      const bool present = base + lane < count;
      const Record record = present ? from[base + lane] : Record{};
      const u32 starts = __ballot_sync(all_lanes, record.starts_burst());
      const u64 burst = bursts + __popc(starts << (31 - lane)) - 1;
      bursts += __popc(starts);
      if (!present) continue;

      const u32 i = out + base + lane;
      window.records[i] = record;
      if (!record.is_access()) {
        if (l1.sets != 0) window.l1.put_nothing(i);
        continue;
      }
      const AddressRange range = *find_range(job.ranges, job.range_count, record.payload);
      const u64 sector =
          range.sector(record.payload) + slot_sectors(record.kind(), record.payload, segment.slot);
      window.sectors[i] = sector;
      window.outcomes[i] = Outcome::before_lookups(sector, range.allocation_for(record.kind()),
                                                   near_partition(segment.sm, job.partitions),
                                                   range.in_host && !is_local(record.kind()));
      window.cells[i] = job.cells[range.allocation_for(record.kind())].in(range).of(record);
      if (l1.sets == 0) continue;
      const u32 set =
          uses_l1(record.kind()) ? segment.sm * l1.sets + l1.set_of(sector) : l1.all_sets();
      window.l1.put(i, set, static_cast<u32>(segment.pace.round_of(burst) - window.first_round), i,
                    in_l1);
    }
    out += count;
  };

  const u32 device_end = window.offsets[index + 1] - source.upload_records;
  for (ChunkCursor at = source.start; out != device_end;) {
    const ChunkHeader header = job.pool.headers[at.chunk];
    copy(job.pool.chunk(at.chunk) + at.record,
         ::min(header.fill.records() - at.record, device_end - out));
    at = {header.next, 0, 0};
  }
  copy(job.uploaded + source.upload_begin, source.upload_records);
}

class WindowGatherer {
 public:
  WindowGatherer(const Replay& replay, const std::vector<Cells>& cells)
      : trace_(replay.trace), partitions_(replay.gpu.l2_partitions) {
    const std::vector<AddressRange> ranges = map_addresses(replay.tags, replay.trace.has_local);
    ranges_.upload(ranges);
    cells_of_allocations_.upload(cells);
    range_count_ = static_cast<u32>(ranges.size());
  }

  /// Takes a launch's windows in order. The result is valid until the next call. `l1` may be null.
  DeviceWindow gather(const OrderedLaunch& launch, const Window& window, DeviceCache* l1,
                      Primitives& primitives) {
    const auto count = static_cast<u32>(window.segments.size());
    locate(launch, window);
    std::swap(ends_, previous_ends_);
    run_kernel(measure_segments, count, trace_.device, segments_.upload(window.segments),
               sources_.data(), count, previous_ends_.data(), ends_.reserve(count),
               offsets_.reserve(count + 1));
    const u32 records = primitives.sizes_to_offsets(offsets_.data(), count);

    const DeviceWindow result{
        window.begin,
        count,
        records,
        segments_.data(),
        offsets_.data(),
        records_.reserve(records),
        sectors_.reserve(records),
        outcomes_.reserve(records),
        cells_.reserve(records),
        l1 != nullptr ? l1->prepare(records, window.end - window.begin) : Lookups{}};
    run_kernel(gather_segments, u64{count} * warp_size,
               GatherJob{trace_.device, sources_.data(), uploaded_.data(), ranges_.data(),
                         range_count_, cells_of_allocations_.data(), partitions_, result});
    return result;
  }

 private:
  /// Splits each segment between ring and host, and uploads the host's share.
  void locate(const OrderedLaunch& launch, const Window& window) {
    readers_.resize(launch.warps.size());
    staged_.clear();
    std::vector<SegmentSource> sources;
    for (const Segment& segment : window.segments) {
      const Stream& stream = launch.warps[segment.warp].stream;
      const u64 end = segment.first_burst + segment.bursts;
      const u64 split = std::clamp(stream.device_bursts, segment.first_burst, end);
      const auto begin = static_cast<u32>(staged_.size());
      if (stream.host != nullptr && end >= stream.device_bursts) {
        std::unique_ptr<StreamReader>& reader = readers_[segment.warp];
        if (!reader) reader = std::make_unique<StreamReader>(trace_.host, *stream.host);
        reader->append_to(staged_, end - split);
        if (segment.last) reader.reset();
      }
      sources.push_back({{stream.first_chunk, 0, 0},
                         static_cast<u32>(split - segment.first_burst),
                         begin,
                         static_cast<u32>(staged_.size()) - begin});
    }
    sources_.upload(sources);
    uploaded_.upload(staged_);
  }

  const Trace& trace_;
  u32 partitions_;
  std::vector<std::unique_ptr<StreamReader>> readers_;
  std::vector<Record> staged_;
  u32 range_count_ = 0;
  DeviceArray<AddressRange> ranges_;
  DeviceArray<Segment> segments_;
  DeviceArray<SegmentSource> sources_;
  DeviceArray<ChunkCursor> ends_, previous_ends_;
  DeviceArray<Cells> cells_of_allocations_;
  DeviceArray<u32> offsets_, cells_;
  DeviceArray<Record> uploaded_, records_;
  DeviceArray<u64> sectors_;
  DeviceArray<Outcome> outcomes_;
};

}  // namespace dvrprof::detail
