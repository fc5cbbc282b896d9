// What instrumented PTX calls on a GPU: the hooks' recorder, behind functions with plain arguments.
// It is compiled to PTX, which link_recorder.cpp joins to the program's.
//
// `lanes` is the active mask at the call, and the lanes leave together. `active` says whether the
// lane really executes the instruction.
#include "capture/instrument/banks.hpp"
#include "capture/instrument/probe_settings.hpp"
#include "dvrprof/record/cuda/marker.hpp"
#include "dvrprof/record/cuda/recorder.cuh"
#include "dvrprof/trace/code.hpp"

__constant__ instrument::ProbeSettings dvrprof_probe_settings;

#ifdef __CUDA_ARCH__
namespace dvrprof::detail {

/// An index of Code::locations. Only those that are executed take up a site id.
enum class ProbeSite : u32 {};

static __device__ inline u64 site_key(ProbeSite site) { return static_cast<u64>(site) + 1; }

/// The host finds the index, plus 1, as the site's line.
static __device__ __forceinline__ void describe_site(u32 id, ProbeSite site) {
  global(unit_ring.sites)[id].line = static_cast<u32>(site) + 1;
}

/// Calls record(those of the lanes that are active), if a frame is open.
template <class Record>
static __device__ __forceinline__ void for_active(u32 lanes, bool is_active, const Record& record) {
  if (unit_ring.counters == nullptr) return;
  const u32 active = __ballot_sync(lanes, is_active);
  if (is_active) record(active);
  __syncwarp(lanes);
}

static __device__ __noinline__ void record_execution(u32 lanes, Execution execution) {
  Record* const room =
      claim(lanes, unique_key(warp_key()), Fill::make(1, 0), execution.block, execution.value);
  if (is_lowest_of(lanes)) *room = execution.record(lanes);
  publish(lanes, room);
}

template <u32 width, u32 parts>
static __device__ __forceinline__ void record_global(u32 lanes, u32 active, u32 site, u32 kind,
                                                     u64 address) {
  for_active(lanes, active != 0 && is_cached(address), [&](u32 cached) {
    // Kind::load is 0, so the real kind can go along with the site's id.
    const u32 id = site_id(ProbeSite{site}, Kind::load, cached, kind, address);
    write_burst<Kind::load, width, parts>(cached, unique_key(warp_key()),
                                          id + kind * Record::kind_unit, address,
                                          std::make_integer_sequence<u32, parts>());
  });
}

/// See banks.hpp.
static __device__ __forceinline__ u32 count_wavefronts(u32 lanes, u32 address, u32 width,
                                                       bool is_load) {
  const u32 element = address & ~(instrument::element_bytes(width) - 1);
  const u32 lane = __popc(lanes_below()), same = __match_any_sync(lanes, element);
  const auto all_match = [&](u32 distance) {
    return __all_sync(lanes, ((lanes & ~same) >> (lane ^ distance) & 1) == 0) != 0;
  };
  const bool by_one = all_match(1), by_two = all_match(2);
  const u32 size = instrument::lanes_in_phase(width, is_load && (by_one || by_two));
  const u32 phase = instrument::phase_mask(lane / size * size, size);
  const u32 distinct = __ballot_sync(lanes, is_lowest_of(same & phase));
  const u32 own = __popc(__match_any_sync(lanes, element % 128) & distinct & phase);
  // In turn n, one lane stands for each phase that needs an nth wavefront.
  u32 wavefronts = 0;
#pragma unroll 1
  for (u32 turn = 0;; ++turn) {
    const u32 waiting = __ballot_sync(lanes, own > turn);
    if (waiting == 0) return wavefronts;
    wavefronts += __popc(__ballot_sync(lanes, own > turn && is_lowest_of(waiting & phase)));
  }
}

static __device__ __forceinline__ u64 binding_of(u32 form, u64 first, u64 second) {
  if (form == Marker::tile) return tile_payload(Marker::rectangle(first, second));
  const instrument::ProbeSettings& settings = dvrprof_probe_settings;
  const u64 binding =
      form == Marker::index ? settings.frame.pixel_at(static_cast<long long>(second)) : second;
  const FrameSize extent = instrument::extent_of(binding);
  asm volatile("red.global.max.u32 [%0], %1; red.global.max.u32 [%0+4], %2;"
               :
               : "l"(__cvta_generic_to_global(settings.extent)), "r"(extent.width),
                 "r"(extent.height));
  return binding;
}

#define PROBE extern "C" __device__ __noinline__ void

PROBE dvrprof_probe_entry(u32 lanes) {
  for_active(lanes, true, [](u32 all) {
    Record* const room = claim(all, unique_key(warp_key()), Fill::make(__popc(all), 0));
    room[__popc(all & lanes_below())] = instrument::pixel_placeholder(__popc(lanes_below()));
    publish(all, room);
  });
}

PROBE dvrprof_probe_block(u32 lanes, u32 block, u32 takes_branch) {
  for_active(lanes, true, [&](u32 all) {
    const instrument::ProbeSettings& settings = dvrprof_probe_settings;
    const u32 taken = __ballot_sync(all, takes_branch != 0);
    if (taken != 0 && taken != all && is_lowest_of(all) && block < settings.blocks)
      asm volatile("red.global.add.u64 [%0], 1;"
                   :
                   : "l"(__cvta_generic_to_global(settings.divergent + block)));
    record_execution(all, {block, static_cast<u32>(__popc(taken))});
  });
}

// `address` is generic.
#define GLOBAL_PROBE(width, parts)                                                        \
  PROBE dvrprof_probe_global_##width##x##parts(u32 lanes, u32 active, u32 site, u32 kind, \
                                               u64 address) {                             \
    record_global<width, parts>(lanes, active, site, kind, address);                      \
  }
#define GLOBAL_PROBES(width) \
  GLOBAL_PROBE(width, 1) GLOBAL_PROBE(width, 2) GLOBAL_PROBE(width, 3) GLOBAL_PROBE(width, 4)
GLOBAL_PROBES(1)
GLOBAL_PROBES(2)
GLOBAL_PROBES(4)
GLOBAL_PROBES(8)
GLOBAL_PROBES(16)
GLOBAL_PROBE(32, 1)

PROBE dvrprof_probe_shared(u32 lanes, u32 active, u32 block, u32 kind, u32 width, u32 address) {
  for_active(lanes, active != 0, [&](u32 some) {
    record_execution(
        some, {block, count_wavefronts(some, address, width, is_load(static_cast<Kind>(kind)))});
  });
}

PROBE dvrprof_probe_local(u32 lanes, u32 active, u32 site, u32 kind, u32 width, u32 address) {
  for_active(lanes, active != 0, [&](u32 some) {
    const Kind local = kind == static_cast<u32>(Kind::store) ? Kind::local_store : Kind::local_load;
    record_deferred(some, ProbeSite{site}, {local, 0}, [&] {
      return Deferred::range(local_offset(address, __popc(lanes_below())), width);
    });
  });
}

/// The lanes of a generic access that are not in global memory.
PROBE dvrprof_probe_generic(u32 lanes, u32 active, u32 site, u32 kind, u32 block, u32 width,
                            u32 parts, u64 address) {
  const auto* const pointer = reinterpret_cast<const void*>(address);  // NOLINT(*-no-int-to-ptr)
  const u32 is_shared = active & __isShared(pointer), is_local = active & __isLocal(pointer);
  if (!__any_sync(lanes, (is_shared | is_local) != 0)) return;
  const auto offset = static_cast<u32>(is_shared != 0 ? __cvta_generic_to_shared(pointer)
                                                      : __cvta_generic_to_local(pointer));
#pragma unroll 1
  for (u32 part = 0; part < parts; ++part) {
    dvrprof_probe_shared(lanes, is_shared, block, kind, width, offset + part * width);
    dvrprof_probe_local(lanes, is_local, site, kind, width, offset + part * width);
  }
}

PROBE dvrprof_probe_fetch(u32 lanes, u32 active, u32 site, u32 axes, u64 texture, u32 x, u32 y,
                          u32 z) {
  for_active(lanes, active != 0, [&](u32 some) {
    const TexturePoint point{
        axes, {__uint_as_float(x), __uint_as_float(y), __uint_as_float(z)}, static_cast<int>(x)};
    record_deferred(some, ProbeSite{site}, {Kind::texture, axes},
                    [&] { return Deferred::fetch(point, texture_id(texture)); });
  });
}

PROBE dvrprof_probe_marker(u32 lanes, u32 code, u32 location, u64 first, u64 second) {
  for_active(lanes, true, [&](u32 all) {
    const Marker marker = Marker::of(code);
    const ProbeSite site{location};
    if (marker.kind == Kind::pixel) {
      const u64 binding = binding_of(marker.detail, first, second);
      __syncwarp(all);
      record<Kind::pixel, 0, 1>(all, site, binding);
    }
    if (marker.kind == Kind::enter_scope) record<Kind::enter_scope, 0, 1>(all, site, 0);
    if (marker.kind == Kind::leave_scope) record<Kind::leave_scope, 0, 1>(all, site, 0);
    if (marker.kind == Kind::iteration) record<Kind::iteration, 0, 1>(all, site, 0);
    if (marker.kind == Kind::count) record<Kind::count, 0, 1>(all, site, second);
    if (marker.kind == Kind::branch) record<Kind::branch, 0, 1>(all, site, second);
  });
}

}  // namespace dvrprof::detail
#endif  // __CUDA_ARCH__
