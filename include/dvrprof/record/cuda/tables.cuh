// What all device code of the hooks shares: the frame's Ring, its hash tables, and a warp's key.
//
// ptxas puts a YIELD at the start of any function that has a volatile load, or an atomic that
// returns a value. A YIELD can release lanes that wait to reconverge, and so change the very masks
// that the hooks measure. The common path of a hook therefore has only plain loads, stores and
// reductions. All else is in functions that are never inlined, and have "slowly" in their names.
#pragma once

#include "dvrprof/record/cuda/ring.hpp"
#include "dvrprof/record/source_line.hpp"

namespace dvrprof::detail {

/// This translation unit's copy.
static __constant__ Ring unit_ring;

#ifdef __CUDA_ARCH__

#if __CUDA_ARCH__ < 700
#error "dvrprof needs compute capability 7.0 or later; pass -arch=sm_75 or newer"
#endif

/// Tells the compiler that a pointer into the Ring is no generic one.
template <class T>
static __device__ __forceinline__ T* global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// Reads what another thread may be changing. Not for the common path.
template <class T>
static __device__ inline T peek(const T& shared) {
  return *static_cast<const volatile T*>(&shared);
}

/// Returns call(), and keeps the other arguments on the stack meanwhile. ptxas would keep them in
/// registers, and the kernel would then need all of those and all that the call needs, for a path
/// that it seldom takes.
template <class Call>
static __device__ __forceinline__ auto with_spilled(const Call& call) {
  return call();
}
template <class Call, class First, class... Rest>
static __device__ __forceinline__ auto with_spilled(const Call& call, First& first, Rest&... rest) {
  const volatile First spilled = first;
  const auto result = with_spilled(call, rest...);
  first = spilled;
  return result;
}
template <class Call, class... Rest>
static __device__ __forceinline__ auto with_spilled(const Call& call, SourceLine& first,
                                                    Rest&... rest) {
  return with_spilled(call, first.file, first.line, rest...);
}

/// Each slow function has one. Before sm_80, ptxas would also put a YIELD into every loop from
/// which the function can be reached, the kernel's own too, unless the function ends in a warp
/// barrier.
struct SlowPath {
  __device__ __forceinline__ ~SlowPath() {
#if __CUDA_ARCH__ < 800
    __syncwarp(__activemask());
#endif
  }
};

/// An atomic addition that returns nothing.
static __device__ __forceinline__ void reduce_add(u32& word, u32 value) {
  asm volatile("red.global.add.u32 [%0], %1;"
               :
               : "l"(__cvta_generic_to_global(&word)), "r"(value)
               : "memory");
}

static __device__ inline void notice(Notice what) {
  u32& notices = global(unit_ring.counters)->notices;
  if ((notices & what) != 0) return;
  asm volatile("red.global.or.b32 [%0], %1;"
               :
               : "l"(__cvta_generic_to_global(&notices)), "r"(u32{what})
               : "memory");
}

static __device__ __forceinline__ u32 lanes_below() {
  u32 mask = 0;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
  return mask;
}

static __device__ __forceinline__ bool is_lowest_of(u32 lanes) {
  return (lanes & lanes_below()) == 0;
}

constexpr u32 max_probes = 64;
constexpr u32 no_slot = ~0U;

/// Searches a table of `size` slots, a power of two, from `index`. Returns the key's slot, or
/// no_slot.
///
/// L1 may serve these loads. That is safe, since a slot's key never changes once it is set: a stale
/// 0 only sends the caller on to insert_key().
template <class Slot>
static __device__ __forceinline__ u32 find_key(const Slot* slots, u32 size, u64 key, u32 index) {
#pragma unroll 1
  for (u32 probe = 1;; index += probe++) {
    index &= size - 1;
    const u64 found = global(slots)[index].key;
    if (found == key) return index;
    if (found == 0 || probe == max_probes) return no_slot;
  }
}

/// The same, but it takes a free slot for a new key, and calls on_insert(slot). It returns no_slot
/// if there is no room. Slots are never freed, so a key gets the same answer all frame.
template <class Slot, class OnInsert>
static __device__ __forceinline__ u32 insert_key(Slot* slots, u32 size, u64 key, u32 index,
                                                 const OnInsert& on_insert) {
#pragma unroll 1
  for (u32 probe = 1; probe <= max_probes; index += probe++) {
    index &= size - 1;
    const u64 found = atomicCAS(&global(slots)[index].key, 0, key);
    if (found == 0) on_insert(slots[index]);
    if (found == 0 || found == key) return index;
  }
  return no_slot;
}

/// The key of a warp that cannot be told from others. Its records are counted as lost.
constexpr u64 no_key = 1;

/// The calling warp's key, with %gridid for the launch. Each hook works it out again, since keeping
/// it would cost the kernel registers.
static __device__ __forceinline__ u64 warp_key() {
  u64 launch = 0;
  asm("mov.u64 %0, %%gridid;" : "=l"(launch));
  const u64 block = u64{blockIdx.z * gridDim.y + blockIdx.y} * gridDim.x + blockIdx.x;
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 warps = (blockDim.x * blockDim.y * blockDim.z - 1) / warp_size + 1;
  const u64 key = WarpKey::make(launch, static_cast<u32>(block), warps, thread / warp_size).bits;
  return block < WarpKey::max_blocks ? key : no_key;
}

[[maybe_unused]] static __device__ __noinline__ u32 insert_launch_slowly(u64 launch) {
  const SlowPath slow;
  return insert_key(unit_ring.launches, LaunchSlot::slots, launch, hash_key(launch),
                    [](LaunchSlot&) {});
}

/// Makes a key from warp_key() unique within the frame: see LaunchSlot.
static __device__ __forceinline__ u64 unique_key(u64 key) {
  const Ring& ring = unit_ring;
  if (ring.epoch == 0 || key == no_key) return key;
  const u64 launch = u64{ring.epoch} << 32 | WarpKey{key}.launch();
  u32 slot = find_key(ring.launches, LaunchSlot::slots, launch, hash_key(launch));
  if (slot == no_slot) slot = with_spilled([&] { return insert_launch_slowly(launch); }, key);
  return slot == no_slot ? no_key : WarpKey{key}.in_launch(ring.first_numbered + slot).bits;
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
