// The frame's maps on the device: scales weights to picoseconds and bytes, and copies maps to the
// host in the narrow form in which a PixelMap holds them.
#pragma once

#include <array>
#include <mutex>
#include <new>
#include <vector>

#include "dvrprof/detail/parallel.hpp"
#include "dvrprof/simulate/attribution.hpp"
#include "dvrprof/simulate/cuda/primitives.cuh"

namespace dvrprof::detail::gpu_sim {

constexpr u32 map_page_pixels = PixelMap::page_pixels;

/// Several maps, one after another, each in whole pages.
struct DeviceMaps {
  u64* counts;
  u32 count, pages;  ///< The number of maps, and of the pages of each.

  static DeviceMaps zeroed(std::size_t count, u64 elements, Workspace& space) {
    const auto pages = static_cast<u32>(divide_up(elements, map_page_pixels));
    return {space.zeroed<u64>(count * pages * map_page_pixels), static_cast<u32>(count), pages};
  }

  DVRPROF_DETAIL_HD u64 all_pages() const { return u64{count} * pages; }
  __device__ u64* page(u32 map, u32 index) const {
    return counts + (u64{map} * pages + index) * map_page_pixels;
  }
  __device__ void add(u32 map, u32 element, u64 amount) const {
    AtomicAdd{}(page(map, 0)[element], amount);
  }
};

/// A warp for each page. With `adds` it finds the sum of the page's counts. Otherwise it finds the
/// width in bytes that holds each of them: 0, 1, 2, 4 or 8.
static __global__ void measure_pages(DeviceMaps maps, bool adds, u64* results) {
  const u64 page = thread_index() / warp_size;
  if (page >= maps.all_pages()) return;
  u64 sum = 0, bits = 0;
  for (u32 i = lane_index(); i < map_page_pixels; i += warp_size) {
    const u64 count = maps.counts[page * map_page_pixels + i];
    sum += count;
    bits |= count;
  }
  const auto any_from = [&](u32 bit) { return ballot(bits >> bit != 0) != 0; };
  const u64 result = adds           ? warp_sum(sum)
                     : any_from(32) ? 8
                     : any_from(16) ? 4
                     : any_from(8)  ? 2
                     : any_from(0)  ? 1
                                    : 0;
  if (lane_index() == 0) results[page] = result;
}

/// Returns the running sum of measure_pages() before each page, and after the last. It may wrap.
inline std::vector<u64> sums_before_pages(const DeviceMaps& maps, bool adds, Workspace& space) {
  u64* const results = space.zeroed<u64>(maps.all_pages() + 1);
  run_kernel(measure_pages, maps.all_pages() * warp_size, maps, adds, results + 1);
  std::vector<u64> sums = download(results, maps.all_pages() + 1);
  for (std::size_t i = 1; i < sums.size(); ++i) sums[i] += sums[i - 1];
  return sums;
}

/// Narrows `count` pages from `first` on into `packed`, with a warp for each. `offsets` is in units
/// of map_page_pixels bytes.
static __global__ void pack_pages(DeviceMaps maps, u64 first, u32 count, const u64* offsets,
                                  u8* packed) {
  if (warp_index() >= count) return;
  const u64 page = first + warp_index(), width = offsets[page + 1] - offsets[page];
  const auto pack = [&](auto narrow) {
    using Narrow = decltype(narrow);
    if (width != sizeof(Narrow)) return;
    auto* const out =
        reinterpret_cast<Narrow*>(packed + (offsets[page] - offsets[first]) * map_page_pixels);
    for (u32 i = lane_index(); i < map_page_pixels; i += warp_size)
      out[i] = static_cast<Narrow>(maps.counts[page * map_page_pixels + i]);
  };
  pack(u8{}), pack(u16{}), pack(u32{}), pack(u64{});
}

/// The host memory that maps pass through. Touching and pinning memory takes far longer than a copy
/// into it, so a process has only one such buffer, and keeps it.
struct StagingBuffer {
  static constexpr std::size_t bytes = std::size_t{8} << 20;

  static StagingBuffer& instance() {
    static StagingBuffer buffer;
    return buffer;
  }

  /// Pins the buffer unless it is pinned; cudaDeviceReset() unpins it. A failure only slows copies.
  void pin() const {
    cudaPointerAttributes attributes{};
    cudaPointerGetAttributes(&attributes, data);
    if (attributes.type != cudaMemoryTypeHost)
      cudaHostRegister(data, bytes, cudaHostRegisterPortable);
    cudaGetLastError();
  }

  u8* data = static_cast<u8*>(::operator new(bytes, std::align_val_t{1 << 16}));
  std::mutex mutex;
};

/// Copies `maps` into the empty maps `to`. Narrowing the pages cuts the copy to about a tenth.
inline void download_maps(const DeviceMaps& maps, std::vector<PixelMap>& to, u32 threads,
                          Workspace& space) {
  const Workspace::Scope scope(space);
  const std::vector<u64> offsets = sums_before_pages(maps, false, space);
  const u64* const device_offsets = space.upload(offsets);
  constexpr u64 room = StagingBuffer::bytes / map_page_pixels;
  u8* const packed = space.take<u8>(std::min(room, offsets.back()) * map_page_pixels);
  StagingBuffer& buffer = StagingBuffer::instance();
  const std::lock_guard<std::mutex> lock(buffer.mutex);
  // Only large maps are worth pinning and threads. Their copy mostly waits for host page faults.
  const bool is_large = offsets.back() > room / 8;
  if (is_large) buffer.pin();

  for (u64 first = 0, end = 0; offsets[first] != offsets.back(); first = end) {
    end = std::upper_bound(offsets.begin(), offsets.end(), offsets[first] + room) -
          offsets.begin() - 1;
    const auto at = [&](u64 page) {
      return buffer.data + (offsets[page] - offsets[first]) * map_page_pixels;
    };
    run_kernel(pack_pages, (end - first) * warp_size, maps, first, static_cast<u32>(end - first),
               device_offsets, packed);
    download(buffer.data, packed, at(end) - at(first));
    constexpr u64 at_once = 64;
    parallel_for(is_large ? std::min(threads, 8U) : 1, divide_up(end - first, at_once), [&](u64 i) {
      for (u64 page = first + i * at_once; page != std::min(end, first + (i + 1) * at_once); ++page)
        MapPages::of(to[page / maps.pages])[page % maps.pages].assign(at(page), at(page + 1));
    });
  }
}

struct ScaleJob {
  DeviceMaps maps;       ///< The weights of a pass, which become its amounts.
  const u64* sums;       ///< From sums_before_pages().
  const double* totals;  ///< By map: see Prices::map_totals().
  u32 groups[4];         ///< Attribution::part_groups().

  /// The sum of the map's weights before one of its pages.
  __device__ u64 before(u32 map, u32 page) const {
    return sums[u64{map} * maps.pages + page] - sums[u64{map} * maps.pages];
  }
  __device__ bool is_empty(u32 map, u32 page) const {
    return before(map, page) == before(map, page + 1);
  }
  __device__ Scaler scaler(u32 map, u32 page) const {
    return {totals[map], before(Attribution::whole_of(map), maps.pages), before(map, page)};
  }
};

/// A warp for each page of each group of parts. Rounding errors carry from element to element, so
/// only one lane works: a page for each lane would diverge at every load and branch.
static __global__ void divide_pages(ScaleJob job) {
  const u32 group = warp_index() / job.maps.pages, page = warp_index() % job.maps.pages;
  if (lane_index() != 0 || group >= 3 || job.is_empty(Attribution::cost, page)) return;
  const u32 first = job.groups[group], count = job.groups[group + 1] - first;
  Apportioner parts(job.scaler(Attribution::cost, page), count,
                    [&](u32 part) { return job.before(first + part, page); });
  for (u32 i = 0; count != 0 && i < map_page_pixels; ++i) {
    const u64 weight = job.maps.page(Attribution::cost, page)[i];
    if (weight == 0) continue;
    parts.divide(
        weight, [&](u32 part) { return job.maps.page(first + part, page)[i]; },
        [&](u32 part, u64 amount) { job.maps.page(first + part, page)[i] = amount; });
  }
}

/// A warp for each page of each map that has a total of its own. A lane scales every 32nd element.
static __global__ void scale_pages(ScaleJob job) {
  const u32 map = warp_index() / job.maps.pages, page = warp_index() % job.maps.pages;
  if (map >= job.maps.count || job.totals[map] == 0 || job.is_empty(map, page)) return;
  const Scaler scaler = job.scaler(map, page);
  u64 before = scaler.taken();
  for (u32 i = lane_index(); i < map_page_pixels; i += warp_size) {
    u64& element = job.maps.page(map, page)[i];
    const u64 weight = element;
    u64 sum = weight;  // of this lane and the lower ones
    for (u32 distance = 1; distance != warp_size; distance *= 2) {
      const u64 lower = __shfl_up_sync(all_lanes, sum, distance);
      if (lane_index() >= distance) sum += lower;
    }
    if (weight != 0) element = scaler.after(before + sum - weight).take(weight);
    before += from_lane(sum, warp_size - 1);
  }
}

/// Scales the weights in place, and copies them to the host.
inline ScaledMaps scale_on_gpu(const DeviceMaps& weights, const Attribution& attribution,
                               const std::vector<double>& totals, u32 threads, Workspace& space) {
  const u64 unbound = attribution.maps[Attribution::cost].size();
  ScaledMaps scaled{std::vector<PixelMap>(weights.count, PixelMap(unbound + 1)),
                    {},
                    download(weights.counts + unbound, 1)[0]};
  const std::vector<u64> sums = sums_before_pages(weights, true, space);
  for (u64 map = 0; map < weights.count; ++map)
    scaled.weights.push_back(sums[(map + 1) * weights.pages] - sums[map * weights.pages]);
  const std::array<u32, 4> groups = attribution.part_groups();
  const ScaleJob job{weights,
                     space.upload(sums),
                     space.upload(totals),
                     {groups[0], groups[1], groups[2], groups[3]}};
  run_kernel(divide_pages, u64{3} * weights.pages * warp_size, job);
  run_kernel(scale_pages, weights.all_pages() * warp_size, job);
  download_maps(weights, scaled.maps, threads, space);
  return scaled;
}

}  // namespace dvrprof::detail::gpu_sim
