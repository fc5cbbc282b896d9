// The host side of recording on a GPU: owns the ring, and turns the hooks on and off.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "dvrprof/detail/cuda_memory.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#include "dvrprof/record/cuda/drain.hpp"
#include "dvrprof/record/cuda/expander.hpp"
#include "dvrprof/record/cuda/launch_names.hpp"
#include "dvrprof/record/cuda/launch_numbers.hpp"
#include "dvrprof/record/cuda/passes.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// Records from its construction until finish(). Its device must be current in each call.
class CudaCapture {
 public:
  static constexpr const char* backend = "cuda";

  CudaCapture(Trace& trace, const Options& options, FrameSize frame = {})
      : device_(current_device()), needs_(needs_of(options)), trace_(trace) {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU before the frame");
    // Loading the marker may wait for the device, which no launch in the frame should.
    check_cuda(HookedUnit::mark(PassSlot::probe, 0, nullptr), "load the hooks");
    check_cuda(cudaDeviceSynchronize(), "load the hooks");
    allocate(options);
    ring_.frame = frame;
    trace_.device = ring_;
    drain_ = std::make_unique<OverflowDrain>(ring_, textures_, trace_.host);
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

  /// Takes a table from make_texture_table(), for the launches to come. It waits for those before.
  void set_textures(const std::vector<TextureLayout>& slots) {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
    const u32 old_size = ring_.texture_slots;
    upload_textures(slots);
    if (ring_.texture_slots != old_size)
      check_cuda(HookedUnit::set_ring_everywhere(ring_), "give the hooks their textures");
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
  }

  /// Waits for the device and ends the recording. For `unknown_textures` see add_notices().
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
    trace_.overflow_records = drain_->stop();
    counted_ = download(ring_.counters, 1)[0];
    u64 sent = 0;
    for (const ShardCounter& tickets : counted_.tickets) sent += tickets.value;
    trace_.lost_records = sent - trace_.overflow_records + counted_.unnamed;
    warn_of_losses(sent != trace_.overflow_records);
    add_notices(trace_, counted_.notices, unknown_textures);
    read_sites();
    if ((counted_.notices & has_tiles) != 0) read_tiles();
    if (ring_.epoch != 0) renumber_launches();
    if ((counted_.notices & has_passes) != 0) read_passes();
    if ((counted_.notices & has_deferred) != 0) expand_deferred();
    return trace_;
  }

  /// After finish(): moves the trace out of the ring, for the CPU simulator.
  void move_to_host() {
    const ChunkPool& ring = trace_.device;
    if (ring.chunks == 0) return;
    const u32 chunks = counted_.highest_chunk(ring.chunks);
    const std::vector<ChunkHeader> headers = download(ring.headers, chunks + 1);

    std::vector<Page> pages;
    std::vector<std::size_t> pages_end = {0};  // by chunk id
    for_each_slab(ring.records, u64{chunks} * chunk_records, [&](const std::vector<Record>& slab) {
      for (std::size_t first = 0; first < slab.size(); first += chunk_records) {
        store_chunk(&slab[first], headers[pages_end.size()].fill.records(), pages);
        pages_end.push_back(pages.size());
      }
    });
    for_each_slab(ring.warps, ring.warp_slots, [&](const std::vector<WarpSlot>& slab) {
      for (const WarpSlot& slot : slab) {
        std::vector<Page> list;
        for (u32 id = slot.first; is_chunk(id); id = headers[id].next)
          list.insert(list.end(), pages.data() + pages_end[id - 1], pages.data() + pages_end[id]);
        if (!list.empty()) trace_.host.prepend(WarpKey{slot.key}, list);
      }
    });
    trace_.device = {};
  }

  /// Ends the draining early, as a host that hangs would. For tests.
  void stop_draining() { drain_->stop(); }

 private:
  /// Calls visit(slab) for each part of a device array, which may be too large to copy whole.
  template <class T, class Visit>
  static void for_each_slab(const T* array, u64 size, const Visit& visit) {
    constexpr u64 slab_size = u64{4096} * chunk_records;
    for (u64 first = 0; first < size; first += slab_size)
      visit(download(array + first, std::min(slab_size, size - first)));
  }

  static int to_ticks(double seconds) {
    return static_cast<int>(seconds * 1e9 / (1 << tick_shift));
  }

  /// The driver ends a kernel that runs for too long on a GPU with a display. That error is sticky:
  /// the application could not go on.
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
    ring.warp_slots = warp_slots_for(ring.chunks);
    // Long queues spare warps the waiting, in which their branches may change places.
    ring.queue_records = 2 * max_burst_records;
    while (ring.queue_records < std::min<u64>(bytes / 4, 1U << 12)) ring.queue_records *= 2;
    ring.stall_ticks = to_ticks(options.stall_seconds);
    ring.watchdog_ticks =
        has_watchdog() ? to_ticks(options.watchdog_seconds) : std::numeric_limits<int>::max();
    ring.records = records_.reserve(u64{ring.chunks} * chunk_records);
    ring.headers = headers_.zeroed(u64{ring.chunks} + 1);
    ring.warps = warps_.zeroed(ring.warp_slots);
    ring.link_votes = link_votes_.zeroed(u64{ring.warp_slots} + ring.chunks + 1);
    ring.sites = sites_.zeroed(max_sites + 1);
    // No site may take slot 0, since that id is reserved.
    check_cuda(cudaMemset(&ring.sites->key, 0xff, sizeof(u64)), "clear GPU memory");
    ring.text = text_.reserve(site_text_bytes);
    ring.counters = counters_.zeroed(1);
    ring.tiles = tiles_.zeroed(max_tiles);
    ring.passes = passes_.zeroed(PassSlot::slots);
    upload_textures(make_texture_table({}));
    ring.sample = trace_.sample;
    ring.filters = ring.sample.has_region() || ring.sample.skips_blocks() ? 1 : 0;
    if (ring.sample.has_region()) ring.region_warps = region_warps_.zeroed(RegionSlot::slots);

    // Under unified addressing, mapped memory has one address for host and device.
    const std::size_t queued = std::size_t{ring_queues} * ring.queue_stride();
    const std::size_t queue_bytes =
        ring_queues * sizeof(ShardCounter) + queued * (sizeof(Record) + sizeof(Envelope));
    void* queues = nullptr;
    check_cuda(cudaHostAlloc(&queues, queue_bytes, cudaHostAllocMapped), "pin host memory");
    queues_.reset(queues);
    std::memset(queues, 0, queue_bytes);
    ring.drained = static_cast<ShardCounter*>(queues);
    ring.queued = reinterpret_cast<Record*>(ring.drained + ring_queues);
    ring.envelopes = reinterpret_cast<Envelope*>(ring.queued + queued);
  }

  void upload_textures(const std::vector<TextureLayout>& slots) {
    TextureTable& table = texture_tables_[slots.size()];
    ring_.textures = table.layouts.upload(slots);
    ring_.texture_ids = table.ids.upload(textures_.enrol(slots));
    ring_.texture_slots = static_cast<u32>(slots.size());
  }

  /// Comes before each launch of a graph: see LaunchSlot. A warp's key must not change while it
  /// runs, so this waits for the device.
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
    ring.filters = 1;
    check_cuda(HookedUnit::set_ring_everywhere(ring), doing);
    check_cuda(cudaDeviceSynchronize(), doing);
  }

  void warn_of_losses(bool in_queues) {
    const auto warn = [&](bool applies, const char* text) {
      if (applies) trace_.warnings.emplace_back(text);
    };
    const bool for_watchdog = counted_.stall == Stall::watchdog;
    warn(in_queues && for_watchdog,
         "the ring was full, and recording stopped before this GPU's watchdog could end the "
         "kernel; raise DVRPROF_RING_BYTES or Options::watchdog_seconds, or record less");
    warn(in_queues && !for_watchdog,
         "the ring was full and the host did not make room in time; raise DVRPROF_RING_BYTES or "
         "Options::stall_seconds");
    warn(counted_.unnamed != 0,
         "blocks from index 2^32 on are not recorded, nor launches from the 2^19th after a graph; "
         "split the launch or the frame");
    warn((counted_.notices & marker_repeated) != 0,
         "the runs of a CUDA graph are merged into one; include <dvrprof/launch.hpp> in the file "
         "that calls cudaGraphLaunch");
  }

  /// Gives the launches that followed a graph's their numbers in order.
  void renumber_launches() {
    const Ring& ring = ring_;
    order_ = LaunchNumbers(download(ring.launches, LaunchSlot::slots), ring.first_numbered);
    trace_.host.rekey([&](WarpKey key) { return order_.of(key); });
    WarpSlot* next = ring.warps;
    for_each_slab(ring.warps, ring.warp_slots, [&](std::vector<WarpSlot> slab) {
      for (WarpSlot& slot : slab) slot.key = slot.key == 0 ? 0 : order_.of(WarpKey{slot.key}).bits;
      check_cuda(cudaMemcpy(next, slab.data(), slab.size() * sizeof *next, cudaMemcpyHostToDevice),
                 "copy to the GPU");
      next += slab.size();
    });
  }

  void read_passes() {
    std::map<u32, PassSlot> by_launch;
    for (const PassSlot& slot : download(ring_.passes, PassSlot::slots)) {
      if (slot.key != 0) by_launch[order_.of(static_cast<u32>(slot.key - 1))] = slot;
    }
    name_launches(by_launch, needs_, trace_);
  }

  /// On the GPU if it can be. What is left is expanded on its way to the host.
  void expand_deferred() {
    if (gpu_expander != nullptr) {
      gpu_expander(ring_, counted_, textures_.layouts());
      counted_ = download(ring_.counters, 1)[0];
    }
    if (gpu_expander == nullptr || (counted_.notices & deferred_left) != 0) move_to_host();
    const std::vector<SiteSlot> slots = download(ring_.sites, max_sites + 1);
    for (u32 id = 0; id <= max_sites; ++id)
      trace_.sites[id].traits.is_trilinear =
          slots[id].is_trilinear != 0 || textures_.has_met_trilinear(id);
  }

  void store_chunk(const Record* records, u32 count, std::vector<Page>& pages) {
    PageDraft draft;
    const auto store = [&] {
      if (draft.bytes() != 0) pages.push_back(trace_.host.store(draft));
      draft.clear();
    };
    expand(records, count, textures_, [&](const Record* first, u32 length) {
      draft.write_all(first, length);
      if (draft.bytes() >= HostTrace::page_bytes) store();
    });
    store();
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
      site.kind = slot.kind == temporary_site ? Kind::load : slot.kind;
      site.line = slot.line;
      if (slot.text_end == 0) continue;
      site.file = &text[slot.text_begin];
      if (slot.kind == temporary_site) temporaries.insert({site.file, site.line});
      // A SourceLine has only a file.
      const std::size_t rest = slot.text_begin + site.file.size() + 1;
      if (rest < slot.text_end) site.text = &text[rest];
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

  struct TextureTable {
    DeviceArray<TextureLayout> layouts;
    DeviceArray<u32> ids;
  };

  struct FreeHost {
    void operator()(void* memory) const { cudaFreeHost(memory); }
  };

  RingCounters counted_{};
  int device_;
  KernelNeeds needs_;
  bool armed_ = true;
  Ring ring_{};
  Trace& trace_;
  FrameTextures textures_;
  LaunchNumbers order_;
  DeviceArray<Record> records_;
  DeviceArray<ChunkHeader> headers_;
  DeviceArray<WarpSlot> warps_;
  DeviceArray<u32> link_votes_;
  DeviceArray<SiteSlot> sites_;
  DeviceArray<char> text_;
  DeviceArray<RegionSlot> region_warps_;
  DeviceArray<TileSlot> tiles_;
  DeviceArray<PassSlot> passes_;
  DeviceArray<LaunchSlot> launches_;
  /// By size. None is freed during the frame, since another thread's kernel may be reading it.
  std::map<std::size_t, TextureTable> texture_tables_;
  DeviceArray<RingCounters> counters_;
  std::unique_ptr<void, FreeHost> queues_;
  std::unique_ptr<OverflowDrain> drain_;  // last, so that it stops before its memory goes
};

}  // namespace dvrprof::detail
