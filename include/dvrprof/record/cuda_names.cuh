// The frame's ids for sites, tiles and passes. The first thread to use one describes it for the
// host.
#pragma once

#include "dvrprof/record/cuda_ring.cuh"
#include "dvrprof/record/source_line.hpp"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

/// A site's first choice of slot. Literals lie close together, so half of the address will do.
static __device__ inline u32 hash_site(u64 key) {
  return static_cast<u32>(key) * 0x9e3779b1U / (~0U / (max_sites + 1) + 1);
}

/// With its zero.
static __device__ inline u32 text_bytes(const char* text) {
  u32 bytes = 1;
#pragma unroll 1
  while (*text++ != 0) ++bytes;
  return bytes;
}

static __device__ inline void describe_site(SiteSlot& slot, Kind kind, SourceLine place,
                                            const char* text) {
  const u32 file_bytes = text_bytes(place.file);
  const u32 bytes = file_bytes + text_bytes(text);
  const u32 begin = atomicAdd(&unit_ring.counters->text_bytes, bytes);
  slot.kind = kind;
  slot.line = place.line;
  if (begin + bytes > site_text_bytes) return;
#pragma unroll 1
  for (u32 i = 0; i < bytes; ++i)
    unit_ring.text[begin + i] = i < file_bytes ? place.file[i] : text[i - file_bytes];
  slot.text_begin = begin;
  slot.text_end = begin + bytes;
}

template <class Describe>
static __device__ inline u32 enrol(u64 key, const Describe& describe) {
  const SiteSlot* const slot =
      find_slot(unit_ring.sites, max_sites + 1, key, hash_site(key), describe);
  return slot == nullptr ? 0 : static_cast<u32>(slot - unit_ring.sites);
}

[[maybe_unused]] static __device__ __noinline__ u32 enrol_site(const char* site, Kind kind) {
  return enrol(reinterpret_cast<u64>(site), [&](SiteSlot& fresh) {
    const char* next = site + 1;
    u32 line = 0;
#pragma unroll 1
    for (; *next != 0; ++next) line = 10 * line + (*next - '0');
    describe_site(fresh, kind, {next + 1, line}, next + 1 + text_bytes(next + 1));
  });
}

/// A macro's site is the literal "Mline\0file\0text", and its address is the key. M is a letter
/// that keeps the literals of different hooks apart.
static __device__ inline u32 site_id(const char* site, Kind kind) {
  const u32 id = hash_site(reinterpret_cast<u64>(site));
  return unit_ring.sites[id].key == reinterpret_cast<u64>(site) ? id : enrol_site(site, kind);
}

[[maybe_unused]] static __device__ __noinline__ u32 site_id(SourceLine place, Kind kind) {
  // No address has the top bit.
  const u64 key = mix(mix(reinterpret_cast<u64>(place.file)) + place.line) | 1ULL << 63;
  return enrol(key, [&](SiteSlot& fresh) { describe_site(fresh, kind, place, ""); });
}

/// The payload that binds a lane to the part of a rectangle that is in the frame.
[[maybe_unused]] static __device__ __noinline__ u64 tile_payload(Rectangle rectangle) {
  const Ring& ring = unit_ring;
  const Tile tile = Tile::clip(rectangle, ring.frame);
  if (tile.is_empty()) return outside_pixel;
  const u64 key = tile.key(ring.frame);
  const TileSlot* const slot = find_slot(ring.tiles, max_tiles, key, static_cast<u32>(mix(key)),
                                         [](TileSlot&) { notice(has_tiles); });
  if (slot != nullptr)
    return pack_tile(static_cast<u32>(slot - ring.tiles), ring.sample.meets(tile));
  notice(too_many_tiles);
  return outside_pixel;
}

/// Only a launch's first call counts.
[[maybe_unused]] static __device__ __noinline__ void name_launch(PassSlot::Source source,
                                                                 u32 name) {
  const auto launch = static_cast<u32>(launch_number() & WarpKey::launch_mask);
  const PassSlot* const slot =
      find_slot(unit_ring.passes, PassSlot::slots, launch + 1, launch, [&](PassSlot& fresh) {
        fresh.source = source;
        fresh.name = name;
        notice(has_passes);
      });
  if (slot == nullptr) notice(too_many_passes);
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
