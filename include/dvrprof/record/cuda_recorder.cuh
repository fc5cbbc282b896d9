// The device side of the hooks: turns what a warp does into records.
#pragma once

#include "dvrprof/record/cuda_names.cuh"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

/// Shared, local and constant memory do not go through the modelled caches.
static __device__ inline bool is_cached(u64 address) {
  return __isGlobal(reinterpret_cast<const void*>(address)) != 0;  // NOLINT(*-no-int-to-ptr)
}

/// Whether the frame's Sample takes the calling warp. All of `lanes` must call it.
[[maybe_unused]] static __device__ __noinline__ bool is_sampled(u32 lanes, u64 key, Kind kind,
                                                                u64 payload) {
  const Ring& ring = unit_ring;
  if (!ring.sample.takes_block(block_index())) return false;
  if (!ring.sample.has_region() || !is_named(key)) return true;
  const bool enters = __any_sync(lanes, kind == Kind::pixel && ring.sample.takes_pixel(payload));
  bool taken = false;
  if ((lanes & lanes_below()) == 0) {
    u32 index = hash_key(key);
#pragma unroll 1
    for (u32 probe = 1; probe <= max_probes && !taken; index += probe++) {
      u64& slot = ring.region_warps[index % region_warp_slots];
      const u64 found = enters ? atomicCAS(&slot, 0, key) : peek(slot);
      taken = found == key || (enters && found == 0);
      if (found == 0) break;
    }
    if (enters && !taken) notice(region_too_large);
  }
  return __any_sync(lanes, taken);
}

/// Writes a burst of `parts` requests that are `width` bytes apart, or an event. All of `lanes`
/// must call it.
template <Kind kind, u32 width, u32 parts, class Site>
static __device__ inline void write_burst(u32 lanes, u64 key, Site site, u64 payload) {
  constexpr bool access = is_access(kind);
  constexpr bool uniform = !access && kind != Kind::pixel && kind != Kind::count;  // its payload
  const u32 below = lanes_below();
  Record records[parts];
  u32 places[parts];  // within the burst
  bool writes[parts], repeats[parts];
  u32 count = 0;
  const u32 id = has_site(kind) ? site_id(site, kind) : 0;
  const u32 info = Record::describe(kind, id, access ? __popc(lanes) : 1, parts);
  // The lowest lane of each address.
  const u32 distinct =
      access ? __ballot_sync(lanes, (__match_any_sync(lanes, payload) & below) == 0) : 0;
#pragma unroll
  for (u32 part = 0; part < parts; ++part) {
    const u64 address = payload + u64{part} * width;
    const u32 peers =
        uniform ? lanes : __match_any_sync(lanes, access ? address >> sector_shift : address);
    records[part] = {
        address, peers,
        access ? info + (__popc(peers & distinct) * width - 1) * Record::used_unit : info};
    // Addresses are aligned to `width`, so a lane enters a sector at its first byte.
    repeats[part] = part != 0 && peers == records[part - 1].lanes && address % 32 != 0;
    writes[part] = (peers & below) == 0 && !repeats[part];
    const u32 writers = uniform ? 1 : __ballot_sync(lanes, writes[part]);
    places[part] = uniform ? 0 : count + __popc(writers & below);
    count += __popc(writers);
  }
  u32 run = 0;
#pragma unroll
  for (u32 part = parts - 1; part != 0; --part) {
    run = repeats[part] ? run + Record::repeat_unit : 0;
    records[part - 1].info += run;
  }
  if (access && (lanes & below) == 0) records[0].info |= Record::first_flag;
  append(lanes, key, count, access, records, places, writes);
}

/// Records an access of `parts` requests that are `width` bytes apart, or an event (one part).
/// All of `lanes` must call it, and they leave together.
///
/// It is kept out of line: inlined, its atomics and waits make ptxas put YIELD into the caller's
/// loops, which can change the very masks that are being measured.
template <Kind kind, u32 width, u32 parts, class Site>
static __device__ __noinline__ void record(u32 lanes, u64 key, Site site, u64 payload) {
  if constexpr (kind == Kind::branch) payload = __ballot_sync(lanes, payload != 0);
  const bool counts = !is_access(kind) || is_cached(payload);
  const u32 counted = is_access(kind) ? __ballot_sync(lanes, counts) : lanes;
  if (counts && (unit_ring.sampled == 0 || is_sampled(counted, key, kind, payload))) {
    constexpr u32 rest = (parts - 1) % max_parts + 1;
    if constexpr (parts > max_parts) {
#pragma unroll 1
      for (u32 part = rest; part < parts; part += max_parts, payload += u64{max_parts} * width) {
        write_burst<kind, width, max_parts>(counted, key, site, payload);
      }
    }
    write_burst<kind, width, rest>(counted, key, site, payload);
  }
  __syncwarp(lanes);
}

/// The bits that any of `lanes` has. All of them must call it.
static __device__ inline u32 or_of_lanes(u32 lanes, u32 bits) {
  u32 all = 0;
  while (const u32 with_more = __ballot_sync(lanes, (bits & ~all) != 0))
    all |= __shfl_sync(lanes, bits, __ffs(static_cast<int>(with_more)) - 1);
  return all;
}

/// Writes one request of the lanes' footprints. Each turn of the loop settles a sector: that of the
/// first piece that is left of the lowest lane. All of `lanes` must call it.
template <Kind kind>
static __device__ inline void write_pieces(u32 lanes, u64 key, u32 site, const Footprint& footprint,
                                           u32 request) {
  constexpr u32 size = Footprint::max_pieces;
  const u32 info = Record::describe(kind, site, __popc(lanes));
  Piece left[size];
  Record records[size] = {};
  u32 places[size] = {};
  bool writes[size] = {};
#pragma unroll
  for (u32 i = 0; i < size; ++i) left[i] = footprint.piece(kind, request, i);

  u32 count = 0;
  for (;; ++count) {
    u32 next = size;
    u64 address = 0;
#pragma unroll
    for (u32 i = size; i-- != 0;) {
      next = left[i].bytes != 0 ? i : next;
      address = left[i].bytes != 0 ? left[i].address : address;
    }
    const u32 waiting = __ballot_sync(lanes, next != size);
    if (waiting == 0) break;
    const bool leads = next != size && (waiting & lanes_below()) == 0;
    address = __shfl_sync(lanes, address, __ffs(static_cast<int>(waiting)) - 1);
    u32 bytes = 0;
#pragma unroll
    for (Piece& piece : left) {
      if ((piece.address ^ address) >> sector_shift != 0) continue;
      bytes |= piece.bytes;
      piece.bytes = 0;
    }
    const u32 used = __popc(or_of_lanes(lanes, bytes));
    const Record record{
        address, __ballot_sync(lanes, bytes != 0),
        info + (used - 1) * Record::used_unit + (count == 0 ? Record::first_flag : 0)};
#pragma unroll
    for (u32 i = 0; i < size; ++i) {
      if (!leads || i != next) continue;
      records[i] = record;
      places[i] = count;
      writes[i] = true;
    }
  }
  append(lanes, key, count, true, records, places, writes);
}

/// All of `lanes` must call it, and they leave together.
template <Kind kind>
static __device__ inline void write_footprints(u32 lanes, u64 key, const char* site,
                                               const Footprint& footprint) {
  if (unit_ring.sampled == 0 || is_sampled(lanes, key, kind, 0)) {
    const u32 id = site_id(site, kind);
#pragma unroll 1
    for (u32 request = 0;; ++request) {
      const u32 active = __ballot_sync(lanes, request < footprint.requests);
      if (active == 0) break;
      if (request < footprint.requests) write_pieces<kind>(active, key, id, footprint, request);
    }
  }
  __syncwarp(lanes);
}

template <Kind kind>
static __device__ __noinline__ void record_range(u32 lanes, u64 key, const char* site, u64 address,
                                                 u64 bytes) {
  write_footprints<kind>(lanes, key, site,
                         Footprint::of_range(address, is_cached(address) ? bytes : 0));
}

[[maybe_unused]] static __device__ __noinline__ void record_fetch(u32 lanes, u64 key,
                                                                  const char* site, u64 handle,
                                                                  TexturePoint point) {
  const TextureLayout& texture = unit_ring.textures[find_texture(unit_ring.textures, handle)];
  if (texture.handle == 0) notice(untagged_texture);
  write_footprints<Kind::texture>(lanes, key, site,
                                  texture.handle == 0 ? Footprint{} : texture.footprint(point));
}

[[maybe_unused]] static __device__ __noinline__ void record_tile(u32 lanes, u64 key,
                                                                 Rectangle rectangle) {
  const u64 payload = tile_payload(rectangle);
  __syncwarp(lanes);
  record<Kind::pixel, 0, 1, const char*>(lanes, key, nullptr, payload);
}

[[maybe_unused]] static __device__ __noinline__ void record_pass(u32 lanes, const char* site) {
  if ((lanes & lanes_below()) == 0) name_launch(PassSlot::hook, site_id(site, Kind::pass));
  __syncwarp(lanes);
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
