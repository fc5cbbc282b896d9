// The hooks under nvcc. record/host/hook.hpp has the same functions for the CPU back end. In host
// code, and outside a frame, they do nothing.
#pragma once

#include "dvrprof/record/cuda/marker.hpp"
#include "dvrprof/record/cuda/recorder.cuh"
#include "dvrprof/record/cuda/units.hpp"

#define DVRPROF_DETAIL_QUOTE_(text) #text
#define DVRPROF_DETAIL_QUOTE(text) DVRPROF_DETAIL_QUOTE_(text)
#define DVRPROF_DETAIL_SITE(letter, text) \
  letter DVRPROF_DETAIL_QUOTE(__LINE__) "\0" __FILE__ "\0" text

// The key is computed before the test for an open frame, so that all hooks share one computation.
#ifdef __CUDA_ARCH__
#define DVRPROF_DETAIL_IN_FRAME(...) \
  if ([[maybe_unused]] const u64 key = hashed_warp_key(); unit_ring.counters != nullptr) __VA_ARGS__
// For the hooks that read the clocks in a timed frame. Dormant, they too take only one branch.
#define DVRPROF_DETAIL_IN_ANY_FRAME(is_end, ...)                                  \
  if ([[maybe_unused]] const u64 key = hashed_warp_key(); unit_ring.is_open != 0) \
  unit_ring.clocks != nullptr ? read_clocks(__activemask(), is_end) : __VA_ARGS__
#else
#define DVRPROF_DETAIL_IN_FRAME(...)
#define DVRPROF_DETAIL_IN_ANY_FRAME(...)
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

using Site = const char*;

static __global__ void mark_pass([[maybe_unused]] PassSlot::Source source,
                                 [[maybe_unused]] u32 name) {
  DVRPROF_DETAIL_IN_FRAME(mark_launch(source, name));
}

static const HookedUnit this_unit(
    [](const Ring& ring) { return cudaMemcpyToSymbol(unit_ring, &ring, sizeof ring); },
    [](PassSlot::Source source, u32 name, cudaStream_t stream) {
      void* arguments[] = {&source, &name};
      return cudaLaunchKernel(reinterpret_cast<const void*>(mark_pass), 1, 1, arguments, 0, stream);
    });

/// Records an event, or an access of `parts` consecutive requests of `width` bytes a lane.
template <Kind kind, u32 width = 0, u32 parts = 1, class Where>
static __host__ __device__ __forceinline__ void hook([[maybe_unused]] Where site,
                                                     [[maybe_unused]] u64 payload) {
  if constexpr (is_access(kind)) {
    leave_marker<kind, parts>();
  } else {
    leave_marker<kind>(has_site(kind) ? reinterpret_cast<u64>(site) : 0, payload);
  }
  if constexpr (kind == Kind::store) {
    DVRPROF_DETAIL_IN_ANY_FRAME(true, record_access<kind, width, parts>(key, site, payload));
  } else if constexpr (kind == Kind::pixel) {
    DVRPROF_DETAIL_IN_ANY_FRAME(false, record_event<kind>(key, site, payload));
  } else if constexpr (is_access(kind)) {
    DVRPROF_DETAIL_IN_FRAME(record_access<kind, width, parts>(key, site, payload));
  } else {
    DVRPROF_DETAIL_IN_FRAME(record_event<kind>(key, site, payload));
  }
}

template <Kind kind>
static __host__ __device__ __forceinline__ void hook_range([[maybe_unused]] Site site,
                                                           [[maybe_unused]] u64 address,
                                                           [[maybe_unused]] u64 bytes) {
  leave_marker<kind, 1>();
  DVRPROF_DETAIL_IN_FRAME(record_hook<EntryDescriptor::of_hook(EntryField::range, kind)>(
      key, site, cached_address(address), high_word(bytes) == 0 ? bytes : 0));
}

template <u32 axes>
static __host__ __device__ __forceinline__ void hook_fetch([[maybe_unused]] Site site,
                                                           [[maybe_unused]] u64 texture,
                                                           [[maybe_unused]] TexturePoint point) {
  leave_marker<Kind::texture, 1>();
  DVRPROF_DETAIL_IN_FRAME(record_fetch<axes>(key, site, texture, point));
}

[[maybe_unused]] static __host__ __device__ __forceinline__ void hook_temporary(
    [[maybe_unused]] Site site) {
  DVRPROF_DETAIL_IN_FRAME(note_temporary_slowly(site));
}

[[maybe_unused]] static __host__ __device__ __forceinline__ void hook_index(
    [[maybe_unused]] Site site, [[maybe_unused]] long long index) {
  leave_marker<Kind::pixel, Marker::index>(0, static_cast<u64>(index));
  DVRPROF_DETAIL_IN_ANY_FRAME(
      false, record_event<Kind::pixel>(key, site, unit_ring.frame.pixel_at(index)));
}

[[maybe_unused]] static __host__ __device__ __forceinline__ void hook_tile(
    [[maybe_unused]] Site site, [[maybe_unused]] Rectangle rectangle) {
  leave_marker<Kind::pixel, Marker::tile>(Marker::pack_pair(rectangle.x, rectangle.y),
                                          Marker::pack_pair(rectangle.width, rectangle.height));
  DVRPROF_DETAIL_IN_FRAME(record_event<Kind::pixel>(key, site, bind_tile_together(rectangle)));
}

[[maybe_unused]] static __host__ __device__ __forceinline__ void hook_pass(
    [[maybe_unused]] Site site) {
  leave_marker<Kind::pass>(reinterpret_cast<u64>(site), 0);
  DVRPROF_DETAIL_IN_FRAME(record_pass(__activemask(), site));
}

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail

#undef DVRPROF_DETAIL_IN_FRAME
#undef DVRPROF_DETAIL_IN_ANY_FRAME
