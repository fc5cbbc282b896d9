// The frame's ids for sites, tiles and passes. The first thread to use one describes it for the
// host.
#pragma once

#include "dvrprof/record/cuda/tables.cuh"
#include "dvrprof/record/source_line.hpp"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

/// A macro's site is the literal "Mline\0file\0text", and its address is the key. M is a letter
/// that keeps the literals of different hooks apart.
static __device__ inline u64 site_key(const char* site) { return reinterpret_cast<u64>(site); }

/// The key of a file name's address and a line. The line is added to the low bits, which
/// first_slot() hashes, and to the high bits, so that files do not collide. Bit 62 marks this form.
static __device__ inline u64 site_key(SourceLine site) {
  return (reinterpret_cast<u64>(site.file) + (u64{site.line} << 40) + site.line) | 1ULL << 62;
}

/// Looks the entry's site up in Ring::sites, and puts its id into `entry.descriptor`. The id stays
/// 0 if that table is full. Returns true for the one thread that must copy a new site's text.
DVRPROF_DETAIL_STEP bool find_site_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  const auto key = [&] {
    const auto* const text = reinterpret_cast<const char*>(entry.site);  // NOLINT(*-no-int-to-ptr)
    return entry.line == 0 ? site_key(text) : site_key({text, entry.line});
  };
  const u32 id = find_key(ring.sites, max_sites + 1, key());
  if (id == no_slot) return false;
  entry.descriptor += id;
  SiteSlot& slot = global(ring.sites)[id];
  if (slot.describer != 0 && slot.unsealed_key != 0) return false;
  reload();
  slot.unsealed_key = key();
  const u32 own = sealed<u32> | resident_thread() << 8 |
                  static_cast<u32>(EntryDescriptor{entry.descriptor}.hook_field().kind);
  return agree(slot.describer, own) == own;
}

/// Measures the site's text, and sets up add_slowly() to claim that many bytes of Ring::text.
DVRPROF_DETAIL_STEP void measure_text_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const auto* const text = reinterpret_cast<const char*>(entry.site);  // NOLINT(*-no-int-to-ptr)
  u32 bytes = 0;
#pragma unroll 1
  for (u32 strings = entry.line == 0 ? 3 : 1; strings != 0; ++bytes) strings -= text[bytes] == 0;
  entry.counter = &unit_ring.counters->text_bytes;
  entry.amount = bytes;
}

/// Copies the site's text for the host.
DVRPROF_DETAIL_STEP void describe_site_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  SiteSlot& slot = global(unit_ring.sites)[entry.descriptor & max_sites];
  slot.line = entry.line;
  if (entry.before + entry.amount > site_text_bytes) return;
  slot.text_begin = entry.before;
  slot.text_end = entry.before + entry.amount;
#pragma unroll 1
  for (u32 i = 0; i != entry.amount; ++i, reload())  // NOLINTNEXTLINE(*-no-int-to-ptr)
    global(unit_ring.text)[entry.before + i] = reinterpret_cast<const char*>(entry.site)[i];
}

/// Puts the id of the entry's site into its descriptor, and tells the host of a new site.
static __device__ __forceinline__ void name_site(SlowEntry& entry) {
  if (!find_site_slowly(entry)) return;
  measure_text_slowly(entry);
  add_slowly(entry);
  describe_site_slowly(entry);
}

/// Tells the host that a DVRPROF_LOAD was given a temporary value, so that the report warns of it.
DVRPROF_DETAIL_STEP void note_temporary_slowly(const char* site) {
  SlowEntry entry;  // NOLINT(*-member-init)
  entry.site = site_key(site);
  entry.line = 0;
  entry.descriptor = EntryDescriptor::of_hook(EntryField::event, temporary_site);
  name_site(entry);
}

/// The payload that binds a lane to the part of a rectangle that is in the frame.
DVRPROF_DETAIL_STEP u64 tile_payload(Rectangle rectangle) {
  const Ring& ring = unit_ring;
  const Tile tile = Tile::clip(rectangle, ring.frame);
  if (tile.is_empty()) return outside_pixel;
  const bool is_sampled = ring.sample.meets(tile);
  const u32 id = find_key(ring.tiles, max_tiles, tile.key(ring.frame));
  notice(id == no_slot ? too_many_tiles : has_tiles);
  return id == no_slot ? outside_pixel : pack_tile(id, is_sampled);
}

/// Gives the calling warp's launch a pass name, and returns false if it had one already. A hook
/// passes its `site`. A marker kernel passes `name`, the host's number for the name.
DVRPROF_DETAIL_STEP bool name_launch_slowly(PassSlot::Source source, u32 name, const char* site) {
  const Ring& ring = unit_ring;
  SlowEntry entry;  // NOLINT(*-member-init)
  entry.site = site_key(site);
  entry.line = 0;
  entry.descriptor =
      source == PassSlot::hook ? EntryDescriptor::of_hook(EntryField::event, Kind::pass) : name;
  name_warp_slowly(entry);
  const auto key = [&] { return u64{WarpKey{entry.unique_key}.launch()} + 1; };
  if (source == PassSlot::probe) global(ring.counters)->marked_launch = static_cast<u32>(key() - 1);
  if (source == PassSlot::probe || entry.unique_key == no_key) return true;
  if (find_key(ring.passes, PassSlot::slots, key(), false) != no_slot) return false;
  if (source == PassSlot::hook) name_site(entry);
  const u32 slot = find_key(ring.passes, PassSlot::slots, key());
  if (slot != no_slot) {
    global(ring.passes)[slot].source = source;
    global(ring.passes)[slot].name =
        source == PassSlot::hook ? entry.descriptor & max_sites : entry.descriptor;
  }
  notice(slot == no_slot ? too_many_passes : has_passes);
  return true;
}

/// The body of the marker kernels that the host launches around a pass: see PassSlot.
static __device__ inline void mark_launch(PassSlot::Source source, u32 name) {
  if (!name_launch_slowly(source, name, nullptr)) notice(marker_repeated);
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
