// The functions that instrumented PTX calls on a GPU: the hooks' recorder, with plain arguments.
// This file is compiled to PTX, for Turing and for later GPUs, which link_recorder.cpp joins to the
// program's. A probe stays a call, of about 60 machine instructions for one address. Pasting the
// body in at each probe would save about a fifth of those, but doubles the time that ptxas takes.
//
// `lanes` is the active mask at the call, and the lanes leave together.
#include "capture/instrument/probe_settings.hpp"
#include "dvrprof/record/cuda/marker.hpp"
#include "dvrprof/record/cuda/recorder.cuh"

__constant__ instrument::ProbeSettings dvrprof_probe_settings;

#ifdef __CUDA_ARCH__
namespace dvrprof::detail {

/// The cursor of a warp that records nothing.
constexpr u32 unrecorded = no_room;

static __device__ __noinline__ u32 open_cursor_slowly(u32 lanes) {
  SlowEntry entry;  // NOLINT(*-member-init)
  entry.lanes = lanes;
  entry.cursor = 0;
  if (is_lowest_of(lanes)) {
    name_warp_slowly(entry);
    find_cursor_slowly(entry);
    renew_cursor_slowly(entry);
  }
  return __shfl_sync(entry.lanes, entry.cursor, static_cast<int>(lowest_bit(entry.lanes)));
}

template <class... Rows>
static __device__ __forceinline__ void record_probe(u32 lanes, u32 cursor, u32 descriptor,
                                                    Rows... rows) {
  if (cursor == unrecorded) return;
  const u32 is_narrow = (lanes & ... & lanes_matching(lanes, high_word(rows)));
  const u32 first = advance(cursor, lanes, narrow_units<sizeof...(Rows), true>(lanes), is_narrow);
  if (__builtin_expect(first < no_room, 1)) {
    write_quickly<true>(first, cursor, descriptor, lanes, rows...);
  } else {
    record_slowly<true>(0, 0, descriptor, lanes, first == no_room ? cursor : no_slot, rows...);
  }
}

/// The index of the warp's cursor. Each instrumented function asks once, and keeps it.
extern "C" __device__ u32 dvrprof_probe_cursor(u32 lanes) {
  const u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  if (unit_ring.counters == nullptr || !dvrprof_probe_settings.sample.records(block))
    return unrecorded;
  const u64 key = hashed_warp_key();
  const u32 index = first_slot<Cursor>(key, unit_ring.cursor_slots);
  const Cursor& first = global(unit_ring.cursors)[index];
  return first.key == key && first.epoch == unit_ring.epoch ? index : open_cursor_slowly(lanes);
}

DVRPROF_DETAIL_VOTE u32 count_votes(u32 lanes, u32 flag) {
  return end_vote(lanes, count_bits(__ballot_sync(lanes, flag != 0)));
}

/// The descriptor of a block that ends in a branch. `takes_branch` is 0 or 1.
extern "C" __device__ u32 dvrprof_probe_branch(u32 lanes, u32 descriptor, u32 takes_branch) {
  return descriptor + count_votes(lanes, takes_branch) * EntryDescriptor::taken_unit;
}

// dvrprof_probe_entryN records one entry with N rows. A row is one 64-bit value from each lane.
extern "C" __device__ void dvrprof_probe_entry0(u32 lanes, u32 cursor, u32 descriptor) {
  record_probe(lanes, cursor, descriptor);
}
extern "C" __device__ void dvrprof_probe_entry1(u32 lanes, u32 cursor, u32 descriptor, u64 a) {
  record_probe(lanes, cursor, descriptor, a);
}
extern "C" __device__ void dvrprof_probe_entry2(u32 lanes, u32 cursor, u32 descriptor, u64 a,
                                                u64 b) {
  record_probe(lanes, cursor, descriptor, a, b);
}
extern "C" __device__ void dvrprof_probe_entry3(u32 lanes, u32 cursor, u32 descriptor, u64 a, u64 b,
                                                u64 c) {
  record_probe(lanes, cursor, descriptor, a, b, c);
}
extern "C" __device__ void dvrprof_probe_entry4(u32 lanes, u32 cursor, u32 descriptor, u64 a, u64 b,
                                                u64 c, u64 d) {
  record_probe(lanes, cursor, descriptor, a, b, c, d);
}

/// Encodes a generic address as the value to record, which also tells the memory space.
extern "C" __device__ u64 dvrprof_probe_generic(u64 address) {
  const auto* const pointer = reinterpret_cast<const void*>(address);  // NOLINT(*-no-int-to-ptr)
  const u64 shared = join_words(__cvta_generic_to_shared(pointer), in_shared_memory);
  const u64 local = join_words(__cvta_generic_to_local(pointer), in_local_memory);
  return __isShared(pointer) != 0  ? shared
         : __isLocal(pointer) != 0 ? local
                                   : cached_address(address);
}

/// A lane's pixel or tile binding, from a pixel marker's Marker::PixelForm and its two values.
extern "C" __device__ u64 dvrprof_probe_binding(u32 form, u64 first, u64 second) {
  if (unit_ring.counters == nullptr) return 0;
  if (form == Marker::tile) return bind_tile_together(Marker::rectangle(first, second));
  const instrument::ProbeSettings& settings = dvrprof_probe_settings;
  const u64 binding = instrument::pixel_binding(form, second, settings.frame);
  const FrameSize extent = instrument::extent_of(binding);
  reduce_max(settings.extent->width, extent.width);
  reduce_max(settings.extent->height, extent.height);
  return binding;
}

}  // namespace dvrprof::detail
#endif  // __CUDA_ARCH__
