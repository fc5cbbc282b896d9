// The device side of the hooks: writes down what a warp does, as entries of decode/entry.hpp.
#pragma once

#include "dvrprof/detail/sampler.hpp"
#include "dvrprof/record/cuda/claim.cuh"
#include "dvrprof/record/cuda/names.cuh"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

/// An address as an entry stores it, marked absent_lane unless it goes through the modelled caches.
/// Shared, local and constant memory do not, nor __grid_constant__ parameters, which look global.
static __device__ __forceinline__ u64 cached_address(u64 address) {
  const auto* const pointer = reinterpret_cast<const void*>(address);  // NOLINT(*-no-int-to-ptr)
  const bool is_cached = (__isGlobal(pointer) & ~__isGridConstant(pointer)) != 0;
  return join_words(static_cast<u32>(address), is_cached ? high_word(address) : absent_lane);
}

/// Marks the entry as wide if its lanes differ in the high word of an address. Returns whether a
/// lane names a pixel of the sample's region. All of the entry's lanes must call it.
template <u32 address_rows>
DVRPROF_DETAIL_STEP bool survey_lanes_slowly(EntryRef given) {
  SlowEntry& entry = *given;
#pragma unroll
  for (u32 row = 0; row != address_rows; ++row)
    entry.descriptor |= lanes_matching(entry.lanes, high_word(entry.rows[row])) != 0
                            ? 0
                            : EntryDescriptor::wide_flag;
  return address_rows != 0 && unit_ring.sample.has_region() &&
         __any_sync(entry.lanes,
                    EntryDescriptor{entry.descriptor}.hook_field().kind == Kind::pixel &&
                        unit_ring.sample.takes_pixel(entry.rows[0]));
}

/// Whether the frame's Sample includes the warp. A warp that is left out gets no cursor, and so
/// takes the slow path at every hook.
DVRPROF_DETAIL_STEP bool is_sampled_slowly(EntryRef given, bool enters_region) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  if (entry.unique_key == no_key) return true;
  if (!ring.sample.takes_block(WarpKey{entry.unique_key}.block())) return false;
  if (!ring.sample.has_region()) return true;
  if (find_key(ring.region_warps, RegionSlot::slots, entry.unique_key, enters_region) != no_slot)
    return true;
  if (enters_region) notice(region_too_large);
  return false;
}

/// Broadcasts the lowest lane's `room` and `descriptor` to the entry's other lanes. Returns whether
/// there is room.
DVRPROF_DETAIL_STEP bool spread_room_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const int leader = static_cast<int>(lowest_bit(entry.lanes));
  entry.descriptor = __shfl_sync(entry.lanes, entry.descriptor, leader);
  entry.room = reinterpret_cast<EntryUnit*>(  // NOLINT(*-no-int-to-ptr)
      __shfl_sync(entry.lanes, reinterpret_cast<u64>(entry.room), leader));
  if (entry.room != nullptr)
    count_lanes(entry.lanes, rank_in(entry.lanes), resident_thread() / warp_size);
  return entry.room != nullptr;
}

template <u32 count, bool is_probe>
DVRPROF_DETAIL_STEP void write_entry_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  write_entry<count, is_probe>(entry.room, 0, entry.descriptor, entry.lanes, rank_in(entry.lanes),
                               EntryDescriptor{entry.descriptor}.is_wide(), entry.rows);
}

/// Finds room for the entry even if its warp or its site is new. `room` stays null if the frame's
/// Sample leaves the warp out.
static __device__ __forceinline__ void claim_anywhere(SlowEntry& entry, bool enters_region) {
  name_warp_slowly(entry);
  if (!unit_ring.sample.takes_all() && !is_sampled_slowly(entry, enters_region)) return;
  if (entry.site != 0) {
    entry.descriptor &= ~max_sites;
    name_site(entry);
  }
  find_cursor_slowly(entry);
  renew_cursor_slowly(entry);
  if (lacks_extent_slowly(entry)) claim_new_extent(entry);
  if (entry.room == nullptr) claim_in_queue(entry);
}

/// The slow path: records any entry, in the ring or in an overflow queue. The arguments are as in
/// SlowEntry. `cursor` is the warp's cursor if advance() returned no_room, and otherwise no_slot.
/// All of `lanes` must call it, and they return converged.
template <bool is_probe, class... Rows>
DVRPROF_DETAIL_STEP void record_slowly(u64 site, u32 line, u32 descriptor, u32 lanes, u32 cursor,
                                       Rows... rows) {
  constexpr u32 count = sizeof...(Rows);
  SlowEntry entry;  // NOLINT(*-member-init)
  entry.site = site;
  entry.line = line;
  entry.descriptor = descriptor;
  entry.lanes = lanes;
  entry.cursor = cursor;
  entry.room = nullptr;
  [[maybe_unused]] u64* row = entry.rows;
  ((*row++ = rows), ...);
  constexpr u32 address_rows = is_probe || count == 0 ? count : 1;
  const bool enters_region = cursor == no_slot && survey_lanes_slowly<address_rows>(entry);
  entry.units = EntryLayout::of({entry.descriptor}, count, count_bits(entry.lanes)).units();
  if (is_lowest_of(entry.lanes)) {
    if (entry.cursor != no_slot && is_chunk(global(unit_ring.cursors)[entry.cursor].extent))
      claim_new_extent(entry);
    if (entry.room == nullptr) claim_anywhere(entry, enters_region);
  }
  __syncwarp(entry.lanes);
  if (spread_room_slowly(entry)) {
    write_entry_slowly<count, is_probe>(entry);
    publish(entry.lanes, entry.room, entry.units);
  }
  __syncwarp(entry.lanes);
}

/// Converts either form of site to the text and line for record_slowly(). A literal has line 0.
static __device__ __forceinline__ SourceLine as_source_line(const char* site) { return {site, 0}; }
static __device__ __forceinline__ SourceLine as_source_line(SourceLine site) { return site; }

/// Records a hook's entry. `descriptor` is from EntryDescriptor::of_hook(). Only the first row may
/// exceed 32 bits, and no row of a fetch may. The lanes return converged.
template <u32 descriptor, class Site, class... Rows>
static __device__ __forceinline__ void record_hook(u64 key, Site site, Rows... rows) {
  constexpr EntryField field = EntryDescriptor{descriptor}.hook_field();
  const u32 lanes = __activemask();
  const u64 values[] = {rows..., 0};
  const bool may_be_wide =
      sizeof...(Rows) != 0 && field.role != EntryField::fetch && field.kind != Kind::branch;
  const u32 is_narrow = may_be_wide ? lanes_matching(lanes, high_word(values[0])) : lanes;
  u64 site_bits = 0;
  if constexpr (has_site(field.kind)) {
    site_bits = site_key(site);
    // The compiler would otherwise hash every site before the kernel's loops, and keep the results.
    asm volatile("" : "+l"(site_bits));
  }
  // Try only the first slot of each hash table. After a collision, advance() fails its check.
  const u32 cursor = first_slot<Cursor>(key, unit_ring.cursor_slots),
            id = first_slot<SiteSlot>(site_bits, max_sites + 1);
  const u32 first = advance<has_site(field.kind) ? Checks::owner_and_site : Checks::owner>(
      cursor, lanes, narrow_units<sizeof...(Rows), false>(lanes), is_narrow, key, id, site_bits);
  if (__builtin_expect(first < no_room, 1)) {
    write_quickly<false>(first, cursor, descriptor + id, lanes, rows...);
  } else {
    const SourceLine where = as_source_line(site);
    const u64 text = std::is_same_v<Site, SourceLine> ? site_key(where.file) : site_bits;
    record_slowly<false>(text, where.line, descriptor + id, lanes,
                         first == no_room ? cursor : no_slot, rows...);
  }
}

/// Records the access to a value that takes `parts` requests of `width` bytes a lane. An entry
/// holds up to max_parts of those, so a large struct takes several entries.
template <Kind kind, u32 width, u32 parts, class Site>
static __device__ __forceinline__ void record_access(u64 key, Site site, u64 address) {
  constexpr u32 rest = (parts - 1) % max_parts + 1;
  if constexpr (parts > max_parts) {
#pragma unroll 1
    for (u32 part = rest; part < parts; part += max_parts, address += u64{max_parts} * width) {
      record_hook<EntryDescriptor::of_hook(EntryField::access, kind, width, max_parts)>(
          key, site, cached_address(address));
    }
  }
  record_hook<EntryDescriptor::of_hook(EntryField::access, kind, width, rest)>(
      key, site, cached_address(address));
}

template <Kind kind, class Site>
static __device__ __forceinline__ void record_event(u64 key, Site site, u64 payload) {
  constexpr u32 descriptor = EntryDescriptor::of_hook(EntryField::event, kind);
  if constexpr (EntryField{EntryField::event, kind}.rows() != 0) {
    record_hook<descriptor>(key, site, payload);
  } else {
    record_hook<descriptor>(key, site);
  }
}

/// The payload that binds a lane to its tile. Lanes diverge to look their tiles up, so this makes
/// them reconverge.
static __device__ __forceinline__ u64 bind_tile_together(Rectangle rectangle) {
  const u32 lanes = __activemask();
  const u64 binding = tile_payload(rectangle);
  __syncwarp(lanes);
  return binding;
}

template <u32 axes, class Site>
static __device__ __forceinline__ void record_fetch(u64 key, Site site, u64 texture,
                                                    const TexturePoint& point) {
  constexpr u32 descriptor = EntryDescriptor::of_hook(EntryField::fetch, Kind::texture, 0, 1, axes);
  const auto handle = static_cast<u32>(texture);
  const u32 x = axes == 0 ? static_cast<u32>(point.index) : __float_as_uint(point.at[0]);
  const u32 y = __float_as_uint(point.at[1]), z = __float_as_uint(point.at[2]);
  if constexpr (axes < 2) record_hook<descriptor>(key, site, handle, x);
  if constexpr (axes == 2) record_hook<descriptor>(key, site, handle, x, y);
  if constexpr (axes == 3) record_hook<descriptor>(key, site, handle, x, y, z);
}

/// Reads the clocks into the warp's ClockSlot. All of `lanes` must call it, and return converged.
DVRPROF_DETAIL_STEP void read_clocks(u32 lanes, bool is_end) {
  const u32 slot = is_lowest_of(lanes) ? find_key(unit_ring.clocks, unit_ring.clock_slots,
                                                  unhashed(hashed_warp_key()))
                                       : no_slot;
  if (slot != no_slot) {
    WarpClocks& clocks = global(unit_ring.clocks)[slot].clocks;
    if (is_end || clocks.start_cycle == 0) {
      u64 now = 0;
      asm volatile("mov.u64 %0, %%clock64;" : "=l"(now));
      (is_end ? clocks.end_cycle : clocks.start_cycle) = now;
      asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
      (is_end ? clocks.end_ns : clocks.start_ns) = now;
      asm volatile("{ .reg .b32 sm; mov.u32 sm, %%smid; cvt.u64.u32 %0, sm; }" : "=l"(now));
      clocks.sm = now;
    }
  }
  __syncwarp(lanes);
}

static __device__ __forceinline__ void record_pass(u32 lanes, const char* site) {
  if (is_lowest_of(lanes)) name_launch_slowly(PassSlot::hook, 0, site);
  __syncwarp(lanes);
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
