// How a warp gets room for its records: in the ring, or else in the queues to the host.
//
// Any subset of a warp may come here at any time, also while another branch of the same warp is
// here. So there are no barriers, no shared memory and no locks; all waiting goes back to the host,
// and is bounded.
#pragma once

#include "dvrprof/trace/ring.hpp"

namespace dvrprof::detail {

/// This translation unit's copy.
static __constant__ Ring unit_ring;

#ifdef __CUDA_ARCH__

#if __CUDA_ARCH__ < 700
#error "dvrprof needs compute capability 7.0 or later; pass -arch=sm_75 or newer"
#endif

/// Reads what another thread may be changing.
template <class T>
static __device__ inline T peek(const T& shared) {
  return *static_cast<const volatile T*>(&shared);
}

static __device__ inline u64 nanoseconds() {
  u64 time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

static __device__ inline u32 lanes_below() {
  u32 mask = 0;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
  return mask;
}

static __device__ inline u64 block_index() {
  return u64{blockIdx.z * gridDim.y + blockIdx.y} * gridDim.x + blockIdx.x;
}

static __device__ __forceinline__ u64 launch_number() {
  u64 launch = 0;
  asm("mov.u64 %0, %%gridid;" : "=l"(launch));
  return launch;
}

/// The calling warp's key. In a block whose index is too large for one it is 1, which no slot
/// holds. Hooks inline it, so that the compiler can work it out once for all of them.
static __device__ __forceinline__ u64 warp_key() {
  const u64 launch = launch_number();
  const u64 block = block_index();
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 warps = (blockDim.x * blockDim.y * blockDim.z - 1) / warp_size + 1;
  const u64 key = WarpKey::make(launch, static_cast<u32>(block), warps, thread / warp_size).bits;
  return block < WarpKey::max_blocks ? key : 1;
}

/// Whether the key is that of a block within WarpKey::max_blocks.
static __device__ inline bool is_named(u64 key) { return static_cast<long long>(key) < 0; }

static __device__ inline u32 hash_key(u64 key) { return key * 0x9e3779b97f4a7c15ULL >> 40; }

constexpr u32 max_probes = 64;

/// Finds or takes the slot for `key` in a table of `size` slots, a power of two, searching from
/// `index`; null if there is no room. Slots are never freed, so a key gets the same answer all
/// frame.
template <class Slot, class OnInsert>
static __device__ inline Slot* find_slot(Slot* slots, u32 size, u64 key, u32 index,
                                         const OnInsert& on_insert) {
#pragma unroll 1
  for (u32 probe = 1; probe <= max_probes; index += probe++) {
    Slot* const slot = slots + (index & (size - 1));
    // A plain load, which L1 may serve: a key never changes, and a stale 0 only costs the atomic.
    u64 found = slot->key;
    if (found == 0) {
      found = atomicCAS(&slot->key, 0, key);
      if (found == 0) on_insert(*slot);
    }
    if (found == 0 || found == key) return slot;
  }
  return nullptr;
}

static __device__ inline void notice(Notice what) {
  if ((peek(unit_ring.counters->notices) & what) == 0) atomicOr(&unit_ring.counters->notices, what);
}

/// A chunk that nobody has, or overflow_chunk.
static __device__ inline u32 take_chunk(u32 first_shard) {
#pragma unroll 1
  for (u32 i = 0; i < ring_shards; ++i) {
    const u32 shard = (first_shard + i) % ring_shards;
    const u64 index =
        atomicAdd(&unit_ring.counters->chunks_taken[shard].value, 1) * ring_shards + shard;
    if (index < unit_ring.chunks) return static_cast<u32>(index) + 1;
  }
  return overflow_chunk;
}

/// A place in the ring is a chunk's id times chunk_records, plus a record within the chunk.
constexpr u32 no_place = 0;

/// Takes room in a chunk. Returns false if it is full.
static __device__ inline bool claim_in_chunk(u32 chunk, Fill wanted, u32& place) {
  ChunkHeader& header = unit_ring.headers[chunk];
  const Fill before{atomicAdd(&header.claimed.bits, wanted.bits)};
  place = chunk * chunk_records + before.records();
  if (before.records() + wanted.records() <= chunk_records) return true;
  if (before.records() <= chunk_records) header.sealed = before;
  return false;
}

/// Room for `wanted` at the end of a warp's list, or no_place once its stream has left the ring.
[[maybe_unused]] static __device__ __noinline__ u32 claim_in_list(u64 key, Fill wanted) {
  const Ring& ring = unit_ring;
  if (!is_named(key)) return no_place;
  WarpSlot* const slot =
      find_slot(ring.warps, ring.warp_slots, key, hash_key(key), [](WarpSlot&) {});
  if (slot == nullptr) return no_place;
  for (u32 chunk = peek(slot->current); chunk != overflow_chunk;) {
    u32* link = &slot->first;
    if (chunk != no_chunk) {
      if (u32 place = no_place; claim_in_chunk(chunk, wanted, place)) return place;
      link = &ring.headers[chunk].next;
    }
    chunk = peek(*link);
    if (chunk == no_chunk) {
      // If another branch of this warp gets there first, the fresh chunk stays unused.
      const u32 fresh = take_chunk(hash_key(key));
      chunk = atomicCAS(link, no_chunk, fresh);
      if (chunk == no_chunk) chunk = fresh;
    }
    *static_cast<volatile u32*>(&slot->current) = chunk;
  }
  return no_place;
}

/// The same, with a shortcut for a warp that is in its first-choice slot and has room left.
static __device__ inline u32 claim_in_ring(u64 key, Fill wanted) {
  const WarpSlot& slot = unit_ring.warps[hash_key(key) & unit_ring.warp_mask];
  // The key first: the chunk of a free slot may be that of a warp that is just taking it.
  if (peek(slot.key) == key) {
    const u32 chunk = peek(slot.current);
    if (u32 place = no_place; is_chunk(chunk) && claim_in_chunk(chunk, wanted, place)) return place;
  }
  return claim_in_list(key, wanted);
}

/// Waits until a queue has room for the tickets below `end`. Gives up, for the whole frame, if the
/// host takes nothing from the queue for the time allowed.
static __device__ inline bool await_room(u32 shard, u64 end) {
  const Ring& ring = unit_ring;
  u64 last_drained = ~0ULL;
  u64 since = 0;
  for (u32 pause = 64; peek(ring.counters->stalled) == 0; pause = ::min(pause * 2, 65536U)) {
    u64 drained = 0;
    asm volatile("ld.acquire.sys.u64 %0, [%1];"
                 : "=l"(drained)
                 : "l"(&ring.drained[shard].value)
                 : "memory");
    if (end <= drained + ring.queue_cells) return true;
    const u64 now = nanoseconds();
    if (drained != last_drained) {
      last_drained = drained;
      since = now;
    } else if (now > since + ring.stall_nanoseconds) {
      atomicExch(&ring.counters->stalled, 1);
    }
    __nanosleep(pause);
  }
  return false;
}

constexpr u64 no_ticket = ~0ULL;

/// The first of `count` tickets in the warp's overflow queue, once there is room; or no_ticket.
/// All of `lanes` must call it.
[[maybe_unused]] static __device__ __noinline__ u64 claim_in_queue(u32 lanes, u64 key, u32 count) {
  const u32 shard = hash_key(key) % ring_shards;
  u64 ticket = no_ticket;
  if ((lanes & lanes_below()) == 0) {
    if (!is_named(key)) {
      atomicAdd(&unit_ring.counters->unnamed, count);
    } else {
      ticket = atomicAdd(&unit_ring.counters->tickets[shard].value, count);
      if (!await_room(shard, ticket + count)) ticket = no_ticket;
    }
  }
  ticket = __shfl_sync(lanes, ticket, __ffs(static_cast<int>(lanes)) - 1);
  __syncwarp(lanes);  // orders the other lanes' writes after the first lane's acquire
  return ticket;
}

[[maybe_unused]] static __device__ __noinline__ void send_to_host(u64 key, u64 ticket,
                                                                  Record record) {
  const Ring& ring = unit_ring;
  const u64 shard = hash_key(key) % ring_shards;
  OverflowCell& cell = ring.cells[shard * ring.queue_cells + (ticket & (ring.queue_cells - 1))];
  cell.record = record;
  cell.key = key;
  asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(&cell.stamp), "l"(ticket + 1) : "memory");
}

/// Adds `count` records to the warp's stream: records[i] as number places[i], wherever writes[i] is
/// set. All of `lanes` must call it.
template <u32 size>
static __device__ inline void append(u32 lanes, u64 key, u32 count, bool is_burst,
                                     const Record (&records)[size], const u32 (&places)[size],
                                     const bool (&writes)[size]) {
  const bool first = (lanes & lanes_below()) == 0;
  u32 place = first ? claim_in_ring(key, Fill::make(count, is_burst ? 1 : 0)) : no_place;
  place = __shfl_sync(lanes, place, __ffs(static_cast<int>(lanes)) - 1);
  if (place != no_place) {
    Record* const out = unit_ring.records + place - chunk_records;
#pragma unroll
    for (u32 i = 0; i < size; ++i) {
      if (writes[i]) out[places[i]] = records[i];
    }
  } else if (const u64 ticket = claim_in_queue(lanes, key, count); ticket != no_ticket) {
#pragma unroll
    for (u32 i = 0; i < size; ++i) {
      if (writes[i]) send_to_host(key, ticket + places[i], records[i]);
    }
  }
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
