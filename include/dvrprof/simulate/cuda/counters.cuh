// The frame's counters on the device, and the copy of them to the host.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dvrprof/simulate/cuda/attribution.cuh"

namespace dvrprof::detail {

constexpr u32 map_page_pixels = PixelMap::page_pixels;

/// A warp for each page of the maps. Finds the bytes that each of its pixels needs.
static __global__ void measure_pages(const u64* counts, u32 pages, u32* widths) {
  const u64 page = thread_index() / warp_size;
  if (page >= pages) return;
  u64 bits = 0;
  for (u32 i = threadIdx.x % warp_size; i < map_page_pixels; i += warp_size)
    bits |= counts[page * map_page_pixels + i];
  const auto any_from = [&](u32 bit) { return __any_sync(all_lanes, bits >> bit != 0) != 0; };
  const u32 width = any_from(32) ? 8 : any_from(16) ? 4 : any_from(8) ? 2 : any_from(0) ? 1 : 0;
  if (threadIdx.x % warp_size == 0) widths[page] = width;
}

/// Lays the pages out as PixelMap holds them, one after another.
static __global__ void pack_pages(const u64* counts, u32 pages, const u32* offsets, u8* packed) {
  const u64 page = thread_index() / warp_size;
  if (page >= pages) return;
  const u32 width = offsets[page + 1] - offsets[page];
  u8* const out = packed + u64{offsets[page]} * map_page_pixels;
  for (u32 i = threadIdx.x % warp_size; width != 0 && i < map_page_pixels; i += warp_size) {
    const u64 count = counts[page * map_page_pixels + i];
    for (u32 byte = 0; byte < width; ++byte)
      out[i * width + byte] = static_cast<u8>(count >> 8 * byte);
  }
}

struct CellUse {
  u64 cell;
  SectorUse use;
};

/// Counts the cells that were read. If there is a `list`, it also moves their uses into that.
static __global__ void list_uses(SectorUse* uses, u64 cells, u64* count, CellUse* list) {
  const u64 cell = thread_index();
  if (cell >= cells || uses[cell].reads == 0) return;
  const u64 place = atomicAdd(count, u64{1});
  if (list == nullptr) return;
  list[place] = {cell, uses[cell]};
  uses[cell] = {};
}

class DeviceCounters {
 public:
  DeviceCounters(const Replay& replay, std::size_t cells)
      : replay_(replay), map_pages_(divide_up(replay.map_size(), map_page_pixels)) {
    // Site ids are hashes, so most are unused.
    std::vector<u16> rows(replay.trace.sites.size());
    for (u32 id = 1; id < rows.size(); ++id) {
      if (replay.trace.sites[id].file.empty()) continue;
      rows[id] = static_cast<u16>(sites_.size());
      sites_.push_back(id);
    }
    site_rows_.upload(rows);
    maps_.zeroed(replay.maps() * map_pages_ * map_page_pixels);
    accesses_.zeroed(sites_.size() * replay.allocations());
    scopes_.zeroed(side_count * sites_.size());
    block_facts_.upload(replay.trace.code.facts());
    blocks_.zeroed(replay.trace.code.blocks.size());
    code_scopes_.zeroed(sites_.size());
    event_targets_.upload(replay.events.targets);
    events_.zeroed(replay.events.list.size());
    const std::vector<u32>& tiles = replay.tile_indices;
    indexer_ = {
        {replay.width, replay.height}, tile_indices_.upload(tiles), static_cast<u32>(tiles.size())};
    reaches_.zeroed(std::size_t{replay.allocations()} * (replay.l1_depth() + 1));
    out_of_frame_.zeroed(1);
    clocks_.delays = replay.speeds.delays;
    clocks_.sites = site_traits_.upload(replay.site_traits());
    clocks_.textures = texture_traits_.upload(replay.texture_traits());
    clocks_.blocks = block_ticks_.upload(ticks_of(replay.trace.code, clocks_.delays));
    uses_.zeroed(cells);
  }

  void begin_launch(const OrderedLaunch& launch) {
    clocks_.accesses = demands_.zeroed(sites_.size() * (replay_.allocations() + 1));
    clocks_.scopes = clocks_.accesses + sites_.size() * replay_.allocations();
    clocks_.atomics = ticks_.zeroed(atomic_groups + launch.warps.size());
    clocks_.serial_ticks = clocks_.atomics + atomic_groups;
  }

  /// Takes the windows in order.
  void add(const DeviceWindow& window) {
    const u64 lanes = u64{window.segment_count} * warp_size;
    std::swap(states_, previous_states_);
    run_kernel(
        attribute_segments, lanes,
        AttributionJob{window,
                       indexer_,
                       previous_states_.data(),
                       states_.reserve(lanes),
                       {maps_.data(), map_pages_ * map_page_pixels, replay_.first_code_map()},
                       site_rows_.data(),
                       replay_.allocations(),
                       accesses_.data(),
                       scopes_.data(),
                       replay_.l1_depth(),
                       reaches_.data(),
                       out_of_frame_.data(),
                       event_targets_.data(),
                       events_.data(),
                       block_facts_.data(),
                       blocks_.data(),
                       code_scopes_.data(),
                       clocks_,
                       uses_.data()});
  }

  void end_launch(const OrderedLaunch& launch, Counters& counters) const {
    const u32 allocations = replay_.allocations();
    LaunchDemands demands{{},
                          {},
                          download(clocks_.serial_ticks, launch.warps.size()),
                          download(clocks_.atomics, atomic_groups)};
    const std::size_t accesses = sites_.size() * allocations;
    const std::vector<DemandTally> all = download(demands_.data(), accesses + sites_.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].is_empty()) continue;
      (i < accesses ? demands.accesses[{sites_[i / allocations], i % allocations}]
                    : demands.scopes[sites_[i - accesses]]) = all[i];
    }
    counters.costs.end_launch(launch, demands);
  }

  /// Moves the totals of the accesses, blocks and cells since the last call to `counters`.
  void end_pass(u32 pass, Counters& counters) {
    const u32 allocations = replay_.allocations();
    const std::vector<Tally> accesses = download(accesses_.data(), sites_.size() * allocations);
    accesses_.zeroed(accesses.size());
    for (std::size_t i = 0; i < accesses.size(); ++i) {
      if (!accesses[i].is_empty())
        counters.add(pass, sites_[i / allocations], i % allocations, accesses[i]);
    }
    const std::vector<BlockTally> blocks =
        download(blocks_.data(), replay_.trace.code.blocks.size());
    blocks_.zeroed(blocks.size());
    for (u32 i = 0; i < blocks.size(); ++i) {
      if (blocks[i].executions != 0) counters.blocks[{pass, i}] += blocks[i];
    }
    const u64 cells = counters.uses.size();
    run_kernel(list_uses, cells, uses_.data(), cells, use_count_.zeroed(1), nullptr);
    const u64 count = download(use_count_.data(), 1)[0];
    run_kernel(list_uses, cells, uses_.data(), cells, use_count_.zeroed(1),
               use_list_.reserve(count));
    for (const CellUse& listed : download(use_list_.data(), count))
      counters.uses.add(static_cast<u32>(listed.cell), listed.use);
    counters.uses.end_run();
  }

  /// Copies the maps and all other totals to `counters`.
  void copy_to(Counters& counters, Primitives& primitives) const {
    download_maps(maps_.data(), counters.maps, primitives);
    const std::vector<Tally> scopes = download(scopes_.data(), side_count * sites_.size());
    for (std::size_t i = 0; i < scopes.size(); ++i) {
      if (!scopes[i].is_empty())
        counters.scopes[{sites_[i / side_count], i % side_count}] = scopes[i];
    }
    const std::vector<EventTally> code_scopes = download(code_scopes_.data(), sites_.size());
    for (std::size_t i = 0; i < code_scopes.size(); ++i) {
      if (!code_scopes[i].is_empty()) counters.code_scopes[sites_[i]] = code_scopes[i];
    }
    download(counters.events.data(), events_.data(), counters.events.size());
    download(counters.reaches.data(), reaches_.data(), counters.reaches.size());
    download(&counters.out_of_frame, out_of_frame_.data(), 1);
  }

  /// `counts` has whole pages for each map. They are packed first, which leaves a tenth to copy.
  static void download_maps(const u64* counts, std::vector<PixelMap>& maps,
                            Primitives& primitives) {
    constexpr u64 batch_pages = 1 << 15;
    const u64 map_pages = MapPages::of(maps[0]).size();
    const u64 all_pages = maps.size() * map_pages;
    DeviceArray<u32> offsets;
    DeviceArray<u8> packed;
    for (u64 first = 0; first < all_pages; first += batch_pages) {
      const auto pages = static_cast<u32>(std::min(batch_pages, all_pages - first));
      const u64* const batch = counts + first * map_page_pixels;
      run_kernel(measure_pages, u64{pages} * warp_size, batch, pages, offsets.reserve(pages + 1));
      const u64 bytes = u64{primitives.sizes_to_offsets(offsets.data(), pages)} * map_page_pixels;
      run_kernel(pack_pages, u64{pages} * warp_size, batch, pages, offsets.data(),
                 packed.reserve(bytes));
      const std::vector<u32> starts = download(offsets.data(), pages + 1);
      const std::vector<u8> data = download(packed.data(), bytes);
      for (u64 i = 0; i < pages; ++i) {
        MapPages::of(maps[(first + i) / map_pages])[(first + i) % map_pages].assign(
            data.data() + u64{starts[i]} * map_page_pixels,
            data.data() + u64{starts[i + 1]} * map_page_pixels);
      }
    }
  }

 private:
  const Replay& replay_;
  u64 map_pages_;
  std::vector<u32> sites_ = {0};  ///< The site id of each row.
  PixelIndexer indexer_{};
  DeviceArray<u32> tile_indices_;
  DeviceArray<EventTarget> event_targets_;
  DeviceArray<EventTally> events_, code_scopes_;
  DeviceArray<BlockFacts> block_facts_;
  DeviceArray<BlockTally> blocks_;
  DeviceArray<u16> site_rows_;
  DeviceArray<u64> maps_, reaches_, out_of_frame_;
  DeviceArray<Tally> accesses_, scopes_;
  DeviceArray<LaneState> states_, previous_states_;
  ClockJob clocks_{};
  DeviceArray<SiteTraits> site_traits_;
  DeviceArray<TextureTraits> texture_traits_;
  DeviceArray<BlockTicks> block_ticks_;
  DeviceArray<DemandTally> demands_;
  DeviceArray<u64> ticks_;
  DeviceArray<SectorUse> uses_;
  DeviceArray<CellUse> use_list_;
  DeviceArray<u64> use_count_;
};

}  // namespace dvrprof::detail
