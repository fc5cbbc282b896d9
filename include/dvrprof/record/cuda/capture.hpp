// The host side of recording on a GPU: owns the ring, and turns the hooks on and off.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/detail/cuda_memory.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#include "dvrprof/record/cuda/drain.hpp"
#include "dvrprof/record/cuda/launch_names.hpp"
#include "dvrprof/record/cuda/launch_numbers.hpp"
#include "dvrprof/record/cuda/passes.hpp"
#include "dvrprof/record/cuda/ring_reader.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// Records from its construction until finish(). Its device must be current in each call.
class CudaCapture {
 public:
  static constexpr const char* backend = "cuda";

  CudaCapture(Trace& trace, const Options& options, FrameSize frame = {})
      : device_(current_device()), needs_(needs_of(options)), trace_(trace) {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU before the frame");
    // Run the marker kernel once here: loading it lazily in the frame could wait for the device.
    check_cuda(HookedUnit::mark(PassSlot::probe, 0, nullptr), "load the hooks");
    check_cuda(cudaDeviceSynchronize(), "load the hooks");
    allocate(options);
    ring_.frame = frame;
    trace_.device = ring_;
    drain_ = std::make_unique<OverflowDrain>(ring_, decoder_, trace_.host);
    cudaError_t status = HookedUnit::set_ring_everywhere(ring_);
    // Non-blocking streams would not wait for the clearing and the copies.
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (status != cudaSuccess) disarm();
    check_cuda(status, "turn the hooks on");
    LaunchGate::instance().open(device_, needs_,
                                [this] { on_device(device_, [this] { begin_epoch(); }); });
  }
  CudaCapture(const CudaCapture&) = delete;
  CudaCapture& operator=(const CudaCapture&) = delete;
  ~CudaCapture() {
    if (!armed_) return;
    const DeviceScope scope(device_);
    disarm();
  }

  /// Waits for earlier launches, and gives later ones a table from make_texture_table().
  void set_textures(const std::vector<TextureLayout>& slots) {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
    const u32 table = decoder_.add_textures(slots);
    check_cuda(cudaMemcpy(&ring_.counters->textures, &table, sizeof table, cudaMemcpyHostToDevice),
               "give the hooks their textures");
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
  }

  /// `dvrprof run` adds its probes' fields to the decoder, and reads their sites after finish().
  Decoder& decoder() { return decoder_; }

  /// Waits for the device and ends the recording. `unknown_textures` is the warning for fetches
  /// from a texture that set_textures() has not given.
  Trace& finish(const char* unknown_textures = untagged_textures) {
    if (HookedUnit::any_new()) {
      trace_.note_missing_work(
          "a library was loaded during the frame; its hooks record from the next frame on");
    }
    if (LaunchGate::instance().strayed()) {
      trace_.note_missing_work("only launches on device " + std::to_string(device_) +
                               " are recorded; give each other device a frame of its own");
    }
    check_cuda(disarm(), "finish the frame");
    if (const std::string& failure = LaunchGate::instance().graph_failure(); !failure.empty())
      trace_.warnings.push_back("the runs of a CUDA graph may be merged (" + failure + ')');
    const OverflowDrain::Amount drained = drain_->stop();
    trace_.overflow_records = drained.records;
    counted_ = download(ring_.counters, 1)[0];
    read_sites();
    if ((counted_.notices & has_tiles) != 0) read_tiles();
    if (ring_.epoch != 0) renumber_launches();
    if ((counted_.notices & has_passes) != 0) read_passes();
    check_lanes(drained.lanes + decode_ring());
    const DecodeResults& decoded = decoder_.results();
    for (u32 id = 0; id <= max_sites; ++id) decoded.describe(id, trace_.sites[id].traits);
    add_notices(trace_, counted_.notices);
    if (decoded.has_unknown_texture != 0) trace_.note_missing_work(unknown_textures);
    return trace_;
  }

  /// After finish(): moves the trace out of the ring, for the CPU simulator.
  void move_to_host() { move_ring(decoder_); }

  /// Ends the draining early, as a host that hangs would. For tests.
  void stop_draining() { drain_->stop(); }

 private:
  static int to_ticks(double seconds) {
    return static_cast<int>(seconds * 1e9 / (1 << tick_shift));
  }

  /// Whether the driver kills long kernels, as on a GPU with a display. That error is sticky, so
  /// the application could not go on after it.
  bool has_watchdog() const {
    int limited = 0;
    check_cuda(cudaDeviceGetAttribute(&limited, cudaDevAttrKernelExecTimeout, device_),
               "query the GPU");
    return limited != 0;
  }

  void allocate(const Options& options) {
    u64 bytes = options.ring_bytes;
    if (bytes == 0) {
      std::size_t free = 0;
      std::size_t total = 0;
      check_cuda(cudaMemGetInfo(&free, &total), "query the GPU's memory");
      bytes = free / 4;
    }
    Ring& ring = ring_;
    ring.chunks = static_cast<u32>(std::min<u64>(bytes / chunk_bytes, max_chunks));
    ring.shard_chunks = static_cast<u32>(divide_up(ring.chunks, ring_shards));
    ring.recording_chunks = ring.shard_chunks - ring.shard_chunks / 4;
    ring.warp_slots = ring.chunks + 1;
    ring.cursor_slots = cursor_slots_for(ring.chunks);
    // Long queues keep warps from waiting for the host, which can reorder their divergent branches.
    ring.queue_units = 2 * chunk_records;
    while (ring.queue_units < std::min<u64>(bytes / 4, 1U << 12)) ring.queue_units *= 2;
    ring.stall_ticks = to_ticks(options.stall_seconds);
    ring.watchdog_ticks =
        has_watchdog() ? to_ticks(options.watchdog_seconds) : std::numeric_limits<int>::max();
    ring.records = records_.reserve(u64{ring.chunks} * chunk_records);
    ring.headers = headers_.zeroed(u64{ring.chunks} + 1);
    ring.warps = warps_.zeroed(ring.warp_slots);
    ring.cursors = cursors_.zeroed(u64{ring.cursor_slots} + 1);
    ring.extents = extents_.zeroed(u64{ring.chunks} + 1);
    ring.sites = sites_.zeroed(max_sites + 1);
    // No site may take slot 0, since that id is reserved.
    check_cuda(cudaMemset(&ring.sites->key, 0xff, sizeof(u64)), "clear GPU memory");
    ring.text = text_.reserve(site_text_bytes);
    ring.counters = counters_.zeroed(1);
    ring.tiles = tiles_.zeroed(max_tiles);
    ring.passes = passes_.zeroed(PassSlot::slots);
    ring.is_open = 1;
    ring.sample = trace_.sample;
    if (ring.sample.has_region()) ring.region_warps = region_warps_.zeroed(RegionSlot::slots);

    // Under unified addressing, mapped memory has one address for host and device.
    const std::size_t queued = std::size_t{ring_queues} * ring.queue_stride();
    const std::size_t queue_bytes = ring_queues * sizeof(ShardCounter) + queued * sizeof(EntryUnit);
    void* queues = nullptr;
    check_cuda(cudaHostAlloc(&queues, queue_bytes, cudaHostAllocMapped), "pin host memory");
    queues_.reset(queues);
    std::memset(queues, 0, queue_bytes);
    ring.drained = static_cast<ShardCounter*>(queues);
    ring.queued = reinterpret_cast<EntryUnit*>(ring.drained + ring_queues);
  }

  /// Starts a new epoch before each launch of a CUDA graph: see LaunchSlot. A warp's key must not
  /// change while it runs, so this waits for the device.
  void begin_epoch() {
    Ring& ring = ring_;
    const char* const doing = "prepare the frame for a graph";
    if (ring.epoch == 0) check_cuda(HookedUnit::mark(PassSlot::probe, 0, nullptr), doing);
    check_cuda(cudaDeviceSynchronize(), doing);
    if (ring.epoch == 0) {
      ring.first_numbered = download(&ring.counters->marked_launch, 1)[0] + 1;
      ring.launches = launches_.zeroed(LaunchSlot::slots);
    }
    ++ring.epoch;
    check_cuda(HookedUnit::set_ring_everywhere(ring), doing);
    check_cuda(cudaDeviceSynchronize(), doing);
  }

  /// Decodes the ring on the GPU if the program has that kernel, or else while moving it to the
  /// host. Returns the sum of the active lanes of its entries.
  u64 decode_ring() {
    u32 most = 0;
    for (u32 shard = 0; shard < ring_shards; ++shard)
      most = std::max(most, ring_.used_chunks(shard, counted_));
    if (gpu_decoder == nullptr || most == 0) return move_ring(decoder_);
    const u64 lanes = decoder_.decode_on_gpu(ring_, most);
    counted_ = download(ring_.counters, 1)[0];
    if ((counted_.notices & extents_left) != 0) {
      Decoder uncounted(decoder_);  // the GPU has counted these extents already
      move_ring(uncounted);
    }
    return lanes;
  }

  u64 move_ring(Decoder& decoder) {
    if (std::exchange(trace_.device, {}).chunks == 0) return 0;
    return RingReader(ring_, decoder, trace_.host).move_all(counted_);
  }

  /// Compares the active lanes of the decoded entries with the recorder's own count, and warns if
  /// they differ. This catches any lost entry, even from a recorder bug on an untested GPU.
  void check_lanes(u64 decoded) {
    u64 counted = 0;
    for (const u64 lanes : counted_.lanes) counted += lanes;
    trace_.lost_records = counted - std::min(counted, decoded);
    const bool has_unnamed = (counted_.notices & unnamed_warp) != 0;
    if (has_unnamed) {
      trace_.warnings.emplace_back(
          "blocks from index 2^32 on are not recorded, nor launches from the 2^19th after a graph; "
          "split the launch or the frame");
    }
    if (counted == decoded) return;
    if (counted_.stall == Stall::watchdog) {
      trace_.warnings.emplace_back(
          "the ring was full, and recording stopped before this GPU's watchdog could end the "
          "kernel; raise DVRPROF_RING_BYTES or Options::watchdog_seconds, or record less");
    } else if (counted_.stall == Stall::host) {
      trace_.warnings.emplace_back(
          "the ring was full and the host did not make room in time; raise DVRPROF_RING_BYTES or "
          "Options::stall_seconds");
    } else if (!has_unnamed || decoded > counted) {
      trace_.note_missing_work("the trace fails its check: it holds " + std::to_string(decoded) +
                               " lanes, and the kernels counted " + std::to_string(counted) +
                               ". The host ran out of memory, the program wrote into the ring, or "
                               "the recorder has a fault on this GPU");
    }
  }

  /// From a graph's first run on, launches have hash slots for numbers. Renumbers them in order.
  void renumber_launches() {
    const Ring& ring = ring_;
    order_ = LaunchNumbers(download(ring.launches, LaunchSlot::slots), ring.first_numbered);
    trace_.host.rekey([&](WarpKey key) { return order_.of(key); });
    for_each_slab(ring.warps, ring.warp_slots, [&](std::vector<WarpSlot> slab, u64 first) {
      for (WarpSlot& slot : slab) slot.key = slot.key == 0 ? 0 : order_.of(WarpKey{slot.key}).bits;
      check_cuda(cudaMemcpy(ring.warps + first, slab.data(), slab.size() * sizeof(WarpSlot),
                            cudaMemcpyHostToDevice),
                 "copy to the GPU");
    });
  }

  void read_passes() {
    std::map<u32, PassSlot> by_launch;
    for (const PassSlot& slot : download(ring_.passes, PassSlot::slots)) {
      if (slot.key != 0) by_launch[order_.of(static_cast<u32>(slot.key - 1))] = slot;
    }
    name_launches(by_launch, needs_, trace_);
  }

  cudaError_t disarm() {
    armed_ = false;
    LaunchGate::instance().close();
    const cudaError_t status = cudaDeviceSynchronize();
    HookedUnit::set_ring_everywhere(Ring{});
    cudaDeviceSynchronize();
    return status;
  }

  void read_sites() {
    const std::vector<char> text =
        download(ring_.text, std::min<u64>(counted_.text_bytes, site_text_bytes));
    std::set<SourceLocation> temporaries;
    trace_.sites.clear();
    for (const SiteSlot& slot : download(ring_.sites, max_sites + 1)) {
      SourceSite& site = trace_.sites.emplace_back();
      const auto kind = static_cast<Kind>(slot.describer & 0xff);
      site.kind = kind == temporary_site ? Kind::load : kind;
      site.line = slot.line;
      if (slot.text_end == 0) continue;
      const char* const first = &text[slot.text_begin];
      if (slot.line == 0) {
        site.read_literal(first);
      } else {
        site.file = first;
      }
      if (kind == temporary_site) temporaries.insert({site.file, site.line});
    }
    add_temporaries(trace_, temporaries);
  }

  void read_tiles() {
    const std::vector<TileSlot> slots = download(ring_.tiles, max_tiles);
    for (u32 id = 0; id < max_tiles; ++id) {
      if (slots[id].key != 0)
        trace_.tiles[id] = Tile::from_key(slots[id].key - sealed<u64>, ring_.frame);
    }
  }

  struct FreeHost {
    void operator()(void* memory) const { cudaFreeHost(memory); }
  };

  RingCounters counted_{};
  int device_;
  KernelNeeds needs_;
  bool armed_ = true;
  Ring ring_{};
  Trace& trace_;
  Decoder decoder_{trace_.keeps_texels};
  LaunchNumbers order_;
  DeviceArray<Record> records_;
  DeviceArray<ChunkHeader> headers_;
  DeviceArray<WarpSlot> warps_;
  DeviceArray<Cursor> cursors_;
  DeviceArray<Extent> extents_;
  DeviceArray<SiteSlot> sites_;
  DeviceArray<char> text_;
  DeviceArray<RegionSlot> region_warps_;
  DeviceArray<TileSlot> tiles_;
  DeviceArray<PassSlot> passes_;
  DeviceArray<LaunchSlot> launches_;
  DeviceArray<RingCounters> counters_;
  std::unique_ptr<void, FreeHost> queues_;
  std::unique_ptr<OverflowDrain> drain_;  // last, so that it stops before its memory goes
};

}  // namespace dvrprof::detail
