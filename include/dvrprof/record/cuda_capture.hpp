// The host side of recording on a GPU: owns the ring, and turns the hooks on and off.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "dvrprof/detail/cuda_memory.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#include "dvrprof/model/gpu.hpp"
#include "dvrprof/record/cuda_passes.hpp"
#include "dvrprof/record/overflow_drain.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// Records from its construction until finish(). Its device must be current in each call.
class CudaCapture {
 public:
  static constexpr const char* backend = "cuda";

  static Gpu gpu_in_use() {
    cudaDeviceProp device{};
    check_cuda(cudaGetDeviceProperties(&device, current_device()), "query the GPU");
    return make_gpu(device.name, std::to_string(device.major) + '.' + std::to_string(device.minor),
                    static_cast<u32>(device.multiProcessorCount),
                    static_cast<u64>(device.l2CacheSize));
  }

  explicit CudaCapture(const Options& options, const Sample& sample = Sample::all(),
                       FrameSize frame = {})
      : device_(current_device()),
        needs_{options.registers_per_thread, options.shared_bytes},
        trace_(options, sample) {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU before the frame");
    // Loading the marker may wait for the device, which no launch in the frame should.
    check_cuda(HookedUnit::mark(PassSlot::closing_marker, 0, nullptr), "load the hooks");
    check_cuda(cudaDeviceSynchronize(), "load the hooks");
    allocate(options);
    trace_.ring.frame = frame;
    drain_ = std::make_unique<OverflowDrain>(trace_.ring, trace_.host);
    cudaError_t status = HookedUnit::set_ring_everywhere(trace_.ring);
    // Non-blocking streams would not wait for the clearing and the copies.
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (status != cudaSuccess) disarm();
    check_cuda(status, "turn the hooks on");
    LaunchGate::instance().open(device_);
  }
  CudaCapture(const CudaCapture&) = delete;
  CudaCapture& operator=(const CudaCapture&) = delete;
  ~CudaCapture() {
    if (!armed_) return;
    const DeviceScope scope(device_);
    disarm();
  }

  /// Takes `texture_slots` layouts, for the launches to come. It waits for those before.
  void set_textures(const std::vector<TextureLayout>& slots) {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
    textures_.upload(slots);
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
  }

  /// Waits for the device and ends the recording.
  const Trace& finish() {
    if (HookedUnit::any_new()) {
      trace_.warnings.emplace_back(
          "a library was loaded during the frame; its hooks record from the next frame on");
    }
    if (LaunchGate::instance().strayed()) {
      trace_.warnings.push_back("only launches on device " + std::to_string(device_) +
                                " are recorded; give each other device a frame of its own");
    }
    check_cuda(disarm(), "finish the frame");
    trace_.overflow_records = drain_->stop();
    counted_ = download(trace_.ring.counters, 1)[0];
    u64 sent = 0;
    for (const ShardCounter& tickets : counted_.tickets) sent += tickets.value;
    trace_.lost_records = sent - trace_.overflow_records + counted_.unnamed;
    if (sent != trace_.overflow_records) {
      trace_.warnings.emplace_back(
          "the ring was full and the host did not make room in time; raise DVRPROF_RING_BYTES or "
          "Options::stall_seconds");
    }
    if (counted_.unnamed != 0) {
      trace_.warnings.emplace_back("blocks from index 2^32 on are not recorded; split the launch");
    }
    add_notices(trace_, counted_.notices);
    read_sites();
    if ((counted_.notices & has_tiles) != 0) read_tiles();
    if ((counted_.notices & has_passes) != 0) {
      LaunchGate::instance().name_launches(download(trace_.ring.passes, PassSlot::slots), needs_,
                                           trace_);
    }
    return trace_;
  }

  /// After finish(): moves the trace out of the ring, for the CPU simulator.
  void move_to_host() {
    const Ring& ring = trace_.ring;
    u64 rows = 0;
    for (const ShardCounter& taken : counted_.chunks_taken) rows = std::max(rows, taken.value);
    const auto chunks = static_cast<u32>(std::min<u64>(rows * ring_shards, ring.chunks));
    const std::vector<ChunkHeader> headers = download(ring.headers, chunks + 1);

    constexpr u32 slab_chunks = 4096;
    std::vector<Page> pages(chunks + 1);
    for (u32 first = 1; first <= chunks; first += slab_chunks) {
      const u32 count = std::min(slab_chunks, chunks + 1 - first);
      const std::vector<Record> slab = download(ring.chunk(first), u64{count} * chunk_records);
      for (u32 i = 0; i < count; ++i) {
        pages[first + i] =
            trace_.host.store({&slab[u64{i} * chunk_records], headers[first + i].fill().records()});
      }
    }
    for (const WarpSlot& slot : download(ring.warps, ring.warp_slots)) {
      std::vector<Page> list;
      for (u32 id = slot.first; is_chunk(id); id = headers[id].next) {
        list.push_back(pages[id]);
      }
      if (!list.empty()) trace_.host.prepend(WarpKey{slot.key}, list);
    }
    trace_.ring = {};
  }

  /// Ends the draining early, as a host that hangs would. For tests.
  void stop_draining() { drain_->stop(); }

 private:
  static u32 power_of_two(u64 wanted, u32 least, u32 most) {
    u32 size = least;
    while (size < wanted && size < most) size *= 2;
    return size;
  }

  void allocate(const Options& options) {
    u64 bytes = options.ring_bytes;
    if (bytes == 0) {
      std::size_t free = 0;
      std::size_t total = 0;
      check_cuda(cudaMemGetInfo(&free, &total), "query the GPU's memory");
      bytes = free / 4;
    }
    Ring& ring = trace_.ring;
    ring.chunks = static_cast<u32>(std::min<u64>(bytes / chunk_bytes, max_chunks));
    ring.warp_slots = power_of_two(u64{ring.chunks} * 2, 64, 1U << 22);
    ring.warp_mask = ring.warp_slots - 1;
    // Long queues spare warps the waiting, in which their branches may change places.
    ring.queue_cells = power_of_two(bytes / 4, 256, 1U << 14);
    ring.stall_nanoseconds = static_cast<u64>(options.stall_seconds * 1e9);
    ring.records = records_.reserve(u64{ring.chunks} * chunk_records);
    ring.headers = headers_.zeroed(u64{ring.chunks} + 1);
    ring.warps = warps_.zeroed(ring.warp_slots);
    ring.sites = sites_.zeroed(max_sites + 1);
    // No site may take slot 0, since that id is reserved.
    check_cuda(cudaMemset(&ring.sites->key, 0xff, sizeof(u64)), "clear GPU memory");
    ring.text = text_.reserve(site_text_bytes);
    ring.counters = counters_.zeroed(1);
    ring.tiles = tiles_.zeroed(max_tiles);
    ring.passes = passes_.zeroed(PassSlot::slots);
    ring.textures = textures_.zeroed(texture_slots);
    ring.sample = trace_.sample;
    ring.sampled = ring.sample.has_region() || ring.sample.skips_blocks() ? 1 : 0;
    if (ring.sample.has_region()) ring.region_warps = region_warps_.zeroed(region_warp_slots);

    // Under unified addressing, mapped memory has one address for host and device.
    const std::size_t queue_bytes =
        ring_shards * (sizeof(ShardCounter) + ring.queue_cells * sizeof(OverflowCell));
    void* queues = nullptr;
    check_cuda(cudaHostAlloc(&queues, queue_bytes, cudaHostAllocMapped), "pin host memory");
    queues_.reset(queues);
    std::memset(queues, 0, queue_bytes);
    ring.drained = static_cast<ShardCounter*>(queues);
    ring.cells = reinterpret_cast<OverflowCell*>(ring.drained + ring_shards);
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
        download(trace_.ring.text, std::min(counted_.text_bytes, site_text_bytes));
    for (const SiteSlot& slot : download(trace_.ring.sites, max_sites + 1)) {
      SourceSite& site = trace_.sites.emplace_back();
      site.kind = slot.kind;
      if (slot.text_end == 0) continue;
      site.line = slot.line;
      site.file = &text[slot.text_begin];
      site.text = &text[slot.text_begin + site.file.size() + 1];
    }
  }

  void read_tiles() {
    const std::vector<TileSlot> slots = download(trace_.ring.tiles, max_tiles);
    for (u32 id = 0; id < max_tiles; ++id) {
      if (slots[id].key != 0) trace_.tiles[id] = Tile::from_key(slots[id].key, trace_.ring.frame);
    }
  }

  struct FreeHost {
    void operator()(void* memory) const { cudaFreeHost(memory); }
  };

  RingCounters counted_{};
  int device_;
  KernelNeeds needs_;
  bool armed_ = true;
  Trace trace_;
  DeviceArray<Record> records_;
  DeviceArray<ChunkHeader> headers_;
  DeviceArray<WarpSlot> warps_;
  DeviceArray<SiteSlot> sites_;
  DeviceArray<char> text_;
  DeviceArray<u64> region_warps_;
  DeviceArray<TileSlot> tiles_;
  DeviceArray<PassSlot> passes_;
  DeviceArray<TextureLayout> textures_;
  DeviceArray<RingCounters> counters_;
  std::unique_ptr<void, FreeHost> queues_;
  std::unique_ptr<OverflowDrain> drain_;  // last, so that it stops before its memory goes
};

}  // namespace dvrprof::detail
