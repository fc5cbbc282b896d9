// The device side of the hooks: turns what a warp does into records.
//
// A kernel needs its own registers and those of the deepest chain of calls here, so every value
// that stays live across a call counts. tests/builds/machine_code_test.py holds the limit.
#pragma once

#include <utility>

#include "dvrprof/record/cuda/claim.cuh"
#include "dvrprof/record/cuda/deferred.hpp"
#include "dvrprof/record/cuda/names.cuh"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

/// Shared, local and constant memory do not go through the modelled caches. Nor do
/// __grid_constant__ parameters, though their addresses lie within the global window.
static __device__ inline bool is_cached(u64 address) {
  const auto* const pointer = reinterpret_cast<const void*>(address);  // NOLINT(*-no-int-to-ptr)
  return (__isGlobal(pointer) & ~__isGridConstant(pointer)) != 0;
}

[[maybe_unused]] static __device__ __noinline__ bool enter_region_slowly(u64 key) {
  const u32 slot = insert_key(unit_ring.region_warps, RegionSlot::slots, key, hash_key(key));
  if (slot == no_slot) notice(region_too_large);
  return slot != no_slot;
}

constexpr u64 not_recorded = 0;

/// The warp's unique key, or not_recorded if the frame's Sample leaves it out. `enters` says
/// whether the lane names a pixel of the sample's region. All of `lanes` must call it.
[[maybe_unused]] static __device__ __noinline__ u64 filter_key(u32 lanes, u64 key, u32 enters) {
  const Ring& ring = unit_ring;
  key = with_spilled([&] { return unique_key(key); }, lanes, enters);
  if (key == no_key) return key;
  if (!ring.sample.takes_block(WarpKey{key}.block())) return not_recorded;
  if (!ring.sample.has_region()) return key;
  enters = __ballot_sync(lanes, enters != 0);
  bool taken = false;
  if (is_lowest_of(lanes)) {
    taken = find_key(ring.region_warps, RegionSlot::slots, key, hash_key(key)) != no_slot;
    if (!taken && enters != 0)
      taken = with_spilled([&] { return enter_region_slowly(key); }, lanes, key);
  }
  return __any_sync(lanes, taken) ? key : not_recorded;
}

/// Writes a record for each distinct payload. All of `lanes` must call it.
template <Kind kind>
static __device__ __forceinline__ void write_event(u32& lanes, u64 key, u32 site, u64 payload) {
  if constexpr (kind == Kind::pixel || kind == Kind::count) {
    u32 peers = __match_any_sync(lanes, payload);
    u32 writers = __ballot_sync(lanes, is_lowest_of(peers));
    Record* const room =
        claim(lanes, key, Fill::make(__popc(writers), 0), site, payload, peers, writers);
    if (is_lowest_of(peers))
      room[__popc(writers & lanes_below())] = {payload, peers, Record::describe(kind, site)};
    publish(lanes, room);
  } else {
    u32 taken = kind == Kind::branch ? __ballot_sync(lanes, payload != 0) : 0;
    Record* const room = claim(lanes, key, Fill::make(1, 0), site, taken);
    if (is_lowest_of(lanes)) *room = {taken, lanes, Record::describe(kind, site)};
    publish(lanes, room);
  }
}

/// Writes a burst of `parts` requests that are `width` bytes apart. All of `lanes` must call it.
template <Kind kind, u32 width, u32 parts, u32... part_numbers>
static __device__ __forceinline__ void write_burst(u32& lanes, u64 key, u32 site, u64 address,
                                                   std::integer_sequence<u32, part_numbers...>) {
  u32 peers[parts] = {};  // the lanes that share this one's sector
  // Addresses are aligned to `width`, so a lane enters a sector at its first byte.
  const auto repeats = [&](u32 part) {
    return part != 0 && peers[part] == peers[part - 1] &&
           (static_cast<u32>(address) + part * width) % sector_bytes != 0;
  };
  const auto writes = [&](u32 part) { return is_lowest_of(peers[part]) && !repeats(part); };
  u32 count = 0;
#pragma unroll
  for (u32 part = 0; part < parts; ++part) {
    peers[part] = __match_any_sync(lanes, (address + u64{part} * width) >> sector_shift);
    count += __popc(__ballot_sync(lanes, writes(part)));
  }
  Record* const room =
      claim(lanes, key, Fill::make(count, 1), site, address, count, peers[part_numbers]...);

  // The lowest lane of each address.
  const u32 distinct = __ballot_sync(lanes, is_lowest_of(__match_any_sync(lanes, address)));
  const u32 info = Record::describe(kind, site, __popc(lanes), parts);
  u32 run = 0;
  // Backwards, since a record counts the repeats that follow it.
#pragma unroll
  for (u32 part = parts; part-- != 0;) {
    const u32 writers = __ballot_sync(lanes, writes(part));
    count = part == 0 ? 0 : count - __popc(writers);
    if (writes(part)) {
      const u32 first = part == 0 && is_lowest_of(lanes) ? Record::first_flag : 0;
      room[count + __popc(writers & lanes_below())] =
          Record::of_sector(address + u64{part} * width, peers[part], info + run + first,
                            __popc(peers[part] & distinct) * width);
    }
    run = repeats(part) ? run + Record::repeat_unit : 0;
  }
  publish(lanes, room);
}

/// Records a burst of `parts` requests that are `width` bytes apart, or an event (one part).
/// All of `lanes` must call it.
template <Kind kind, u32 width, u32 parts, class Site>
static __device__ __noinline__ void record(u32 lanes, Site site, u64 payload) {
  if constexpr (is_access(kind)) {
    const bool cached = is_cached(payload);
    lanes = __ballot_sync(lanes, cached);
    if (!cached) return;
  }
  u32 id = has_site(kind) ? site_id(site, kind, lanes, payload) : 0;
  u64 key = warp_key();
  if (unit_ring.filters != 0) {
    const bool enters = kind == Kind::pixel && unit_ring.sample.takes_pixel(payload);
    key = with_spilled([&] { return filter_key(lanes, key, enters); }, lanes, id, payload);
    if (key == not_recorded) return;
  }
  if constexpr (is_access(kind)) {
    write_burst<kind, width, parts>(lanes, key, id, payload,
                                    std::make_integer_sequence<u32, parts>());
  } else {
    write_event<kind>(lanes, key, id, payload);
  }
}

/// The same for any number of parts. The lanes leave together.
template <Kind kind, u32 width, u32 parts, class Site>
static __device__ __forceinline__ void record_all(u32 lanes, Site site, u64 payload) {
  constexpr u32 rest = (parts - 1) % max_parts + 1;
  if constexpr (parts > max_parts) {
#pragma unroll 1
    for (u32 part = rest; part < parts; part += max_parts, payload += u64{max_parts} * width) {
      record<kind, width, max_parts>(lanes, site, payload);
      __syncwarp(lanes);
    }
  }
  record<kind, width, rest>(lanes, site, payload);
  __syncwarp(lanes);
}

static __device__ __forceinline__ void record_tile(u32 lanes, Rectangle rectangle) {
  record_all<Kind::pixel, 0, 1, const char*>(lanes, nullptr, tile_payload(rectangle));
}

/// Writes the header of a deferred access, and returns where its lanes' records go; or null if the
/// warp is not recorded. All of `lanes` must call it.
template <class Site>
static __device__ __noinline__ Record* begin_deferred(u32 lanes, Site site, u32 header) {
  u32 id = site_id(site, Deferred::of({header, 0, 0}).kind, lanes, header);
  u64 key = warp_key();
  if (unit_ring.filters != 0) {
    key = with_spilled([&] { return filter_key(lanes, key, 0); }, lanes, id, header);
    if (key == not_recorded) return nullptr;
  }
  Record* const room = claim(lanes, key, Fill::make(1 + __popc(lanes), 0), id, header);
  if (is_lowest_of(lanes)) {
    room[0] = {header, lanes, Record::describe(Kind::deferred, id)};
    notice(has_deferred);
  }
  __syncwarp(lanes);
  return room;
}

/// The id of a texture that has a tag, or else 0.
[[maybe_unused]] static __device__ __noinline__ u32 texture_id(u64 handle) {
  const Ring& ring = unit_ring;
  const u32 id =
      global(ring.texture_ids)[find_texture(global(ring.textures), ring.texture_slots, handle)];
  if (id == 0) notice(untagged_texture);
  return id;
}

[[maybe_unused]] static __device__ __noinline__ void end_deferred(u32 lanes, Record* room,
                                                                  Record own) {
  global(room)[1 + __popc(lanes & lanes_below())] = own;
  publish(lanes, room);
}

/// Records a fetch or a range: see deferred.hpp. own() returns the calling lane's record. It is
/// called late, so that operands which the kernel holds anyway take no second register meanwhile.
template <class Site, class Own>
static __device__ __forceinline__ void record_deferred(u32 lanes, Site site, Deferred header,
                                                       const Own& own) {
  if (Record* const room = begin_deferred(lanes, site, header.pack()))
    end_deferred(lanes, room, own());
  __syncwarp(lanes);
}

[[maybe_unused]] static __device__ __noinline__ void record_pass(u32 lanes, const char* site) {
  const u64 key = with_spilled([] { return unique_key(warp_key()); }, lanes, site);
  if (is_lowest_of(lanes) && key != no_key) {
    u32 launch = WarpKey{key}.launch();
    if (find_key(unit_ring.passes, PassSlot::slots, launch + 1, launch) == no_slot) {
      const u32 name = site_id(site, Kind::pass, lanes, launch);
      with_spilled([&] { return name_launch_slowly(launch, PassSlot::hook, name); }, lanes);
    }
  }
  __syncwarp(lanes);
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
