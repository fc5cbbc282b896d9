// What all device code of the hooks shares: the frame's Ring, its hash tables, and a warp's key.
//
// Rare work is in functions that are never inlined, and have "slowly" in their names.
#pragma once

#include <type_traits>

#include "dvrprof/record/cuda/atomics.cuh"
#include "dvrprof/record/source_line.hpp"

namespace dvrprof::detail {

/// The open frame's ring. Each translation unit has a copy, which the host sets.
static __constant__ Ring unit_ring;

#ifdef __CUDA_ARCH__

static __device__ inline void notice(Notice what) {
  u32& notices = global(unit_ring.counters)->notices;
  if ((notices & what) == 0) reduce_or(notices, u32{what});
}

/// A 23-bit number that no other thread on the GPU has at this time.
static __device__ __forceinline__ u32 resident_thread() {
  u32 sm = 0, warp = 0;
  asm volatile("mov.u32 %0, %%smid; mov.u32 %1, %%warpid;" : "=r"(sm), "=r"(warp));
  return (sm << 8 | warp) * warp_size + __popc(lanes_below());
}

/// A compiler barrier. Values are loaded again after it, so they need no registers across it.
static __device__ __forceinline__ void reload() { asm volatile("" : : : "memory"); }

constexpr u32 max_probes = 64;
constexpr u32 no_slot = ~0U;

/// Where the search for a key begins in a table of `size` slots.
template <class Slot>
static __device__ __forceinline__ u32 first_slot(u64 key, u32 size) {
  // The literals of sites lie close together, so hashing the low word of the key is enough.
  if constexpr (std::is_same_v<Slot, SiteSlot>)
    return hash_key(static_cast<u32>(key)) / (~0U / (max_sites + 1) + 1);
  return __umulhi(std::is_same_v<Slot, Cursor> ? static_cast<u32>(key) : hash_key(key), size);
}

/// Searches a table of `size` slots, a power of two, and returns the key's slot. With `may_insert`
/// a new key takes a free slot. Returns no_slot if the key is absent, or there is no room. Slots
/// are never freed, so a key gets the same answer all frame.
///
/// L1 may serve the first load. That is safe, since a slot's key never changes once it is sealed: a
/// stale 0 only leads on to agree().
template <class Slot>
static __device__ __forceinline__ u32 find_key(Slot* slots, u32 size, const u64& key,
                                               bool may_insert = true) {
#pragma unroll 1
  for (u32 probe = 1, index = first_slot<Slot>(key, size); probe <= max_probes; index += probe++) {
    u64& found = global(slots)[index &= size - 1].key;
    if (found < sealed<u64>) {
      if (!may_insert) break;
      agree(found, key);
    }
    reload();
    if (found == (key | sealed<u64>)) return index;
  }
  return no_slot;
}

/// The key of a warp whose block or launch does not fit a WarpKey. Its entries are counted as lost.
constexpr u64 no_key = 1;

/// The calling warp's *hashed key*, or no_key from block 2^32 on. That is its WarpKey, with %gridid
/// for the launch, and with hash_key() in place of the low word. The hooks find their cursor by it.
///
/// It is one asm statement with no input, so that the compiler reuses the result in later hooks,
/// and keeps no intermediate value in a register.
static __device__ __forceinline__ u64 hashed_warp_key() {
  static_assert(WarpKey::make(1, 1, 2, 1).bits == (1ULL << 63 | 1ULL << 42 | 1 << 10 | 1 << 5 | 1));
  static_assert(low_word_factor == 0x9e3779b9 && high_word_factor == 0x85d4940f);
  u64 key = 0;
  asm("{ .reg .b32 a, b, c, d; .reg .b64 block, x; .reg .pred is_far;\n"
      // The block's linear index.
      "mov.u32 a, %%ctaid.z; mov.u32 b, %%nctaid.y; mov.u32 c, %%ctaid.y; mad.lo.u32 a, a, b, c;\n"
      "mov.u32 b, %%nctaid.x; mov.u32 c, %%ctaid.x; cvt.u64.u32 x, c;\n"
      "mad.wide.u32 block, a, b, x; setp.gt.u64 is_far, block, 0xffffffff;\n"
      // The warp's index in its block, and 32 times the index of the block's last warp.
      "mov.u32 a, %%tid.z; mov.u32 b, %%ntid.y; mov.u32 c, %%tid.y; mad.lo.u32 a, a, b, c;\n"
      "mov.u32 d, %%ntid.x; mov.u32 c, %%tid.x; mad.lo.u32 a, a, d, c; shr.u32 a, a, 5;\n"
      "mul.lo.u32 b, b, d; mov.u32 d, %%ntid.z; mad.lo.u32 b, b, d, -1; and.b32 b, b, 0x3e0;\n"
      // WarpKey::make(), and hash_key().
      "or.b32 a, a, b; cvt.u64.u32 x, a; mad.lo.u64 block, block, 1024, x;\n"
      "mov.u64 x, %%gridid; shl.b64 x, x, 42; or.b64 x, x, block;\n"
      "or.b64 x, x, 0x8000000000000000; mov.b64 {a, b}, x; mul.lo.u32 a, a, 0x9e3779b9;\n"
      "mad.lo.u32 a, b, 0x85d4940f, a; mov.b64 x, {a, b}; selp.b64 %0, 1, x, is_far; }"
      : "=l"(key));
  return key;
}

/// Recovers the WarpKey from a key that hashed_warp_key() returned.
static __device__ __forceinline__ u64 unhashed(u64 key) {
  constexpr u32 inverse = 0x144cbc89U;
  static_assert(low_word_factor * inverse == 1);
  const u32 high = high_word(key),
            low = (static_cast<u32>(key) - high * high_word_factor) * inverse;
  return key == no_key ? key : join_words(low, high);
}

/// The state of an entry on the slow path, which the steps of that path pass to each other.
///
/// A kernel is allocated its own registers plus those of the deepest call chain in its hooks,
/// however rarely that runs. So the path is a sequence of short calls, and this state stays in
/// local memory. tests/builds/machine_code_test.py checks the register count.
struct SlowEntry {
  /// For a hook, the address of its literal or of its SourceLine's file; else 0.
  u64 site;
  u32 line;        ///< Of a SourceLine, and else 0.
  u32 descriptor;  ///< An EntryDescriptor. A hook's site id is a guess until name_site().
  u32 lanes, units;
  u64 rows[max_rows];
  u64 key;         ///< From hashed_warp_key().
  u64 unique_key;  ///< The WarpKey, with the launch's number within the frame: see LaunchSlot.
  u32 cursor;      ///< An index of Ring::cursors.
  u32 shard;       ///< The shard of chunks, or the overflow queue, that the warp claims from.
  u32 ticks;       ///< The time at which the launch first needed a queue.
  /// While waiting for a queue: how many units of room were missing, and when that last changed.
  u32 missing, last_progress;
  /// The operands of add_slowly(): it adds `amount` to `*counter`, and `before` gets the old value.
  u64* counter;
  u32 amount, before;
  EntryUnit* room;  ///< Where the entry will be written. Null until that is known.
};

/// Refers to a SlowEntry by its address in local memory, which takes one register and not two.
class EntryRef {
 public:
  __device__ __forceinline__ EntryRef(SlowEntry& entry)
      : address_(static_cast<u32>(__cvta_generic_to_local(&entry))) {}
  __device__ __forceinline__ SlowEntry& operator*() const {
    return *static_cast<SlowEntry*>(__cvta_local_to_generic(address_));
  }

 private:
  u32 address_;
};

// Declares a step of the slow path.
#define DVRPROF_DETAIL_STEP [[maybe_unused]] static __device__ __noinline__

/// Adds `amount` to `*counter` atomically, and leaves the earlier value in `before`.
DVRPROF_DETAIL_STEP void add_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  entry.before = fetch_add(entry.counter, entry.amount);
}

/// Sets the warp's `key`, and its `unique_key`, which also tells apart the runs of one graph.
DVRPROF_DETAIL_STEP void name_warp_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  entry.key = hashed_warp_key();
  entry.unique_key = unhashed(entry.key);
  if (ring.epoch == 0 || entry.key == no_key) return;
  entry.unique_key = join_words(WarpKey{entry.key}.launch(), ring.epoch);
  reload();
  const u32 slot = find_key(ring.launches, LaunchSlot::slots, entry.unique_key);
  entry.unique_key = slot == no_slot
                         ? no_key
                         : WarpKey{unhashed(entry.key)}.in_launch(ring.first_numbered + slot).bits;
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
