// The device side of the hooks: turns what a warp does into records in the ring.
//
// Any subset of a warp may come here at any time, also while another branch of the same warp is
// here. So there are no barriers, no shared memory and no locks; the only wait is for the host, and
// it is bounded.
#pragma once

#include "dvrprof/record/cuda_units.hpp"

namespace dvrprof::detail {

static __constant__ Ring unit_ring;

static const HookedUnit this_unit([](const Ring& ring) {
  return cudaMemcpyToSymbol(unit_ring, &ring, sizeof ring);
});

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

/// The calling warp's key, or 0 in a block whose index is too large for one.
static __device__ inline u64 warp_key() {
  u64 launch = 0;
  asm("mov.u64 %0, %%gridid;" : "=l"(launch));
  const u64 block = (u64{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 warps = (blockDim.x * blockDim.y * blockDim.z + warp_size - 1) / warp_size;
  if (block >= WarpKey::max_blocks) return 0;
  return WarpKey::make(launch, static_cast<u32>(block), warps, thread / warp_size).bits;
}

static __device__ inline u32 hash_key(u64 key) { return key * 0x9e3779b97f4a7c15ULL >> 40; }

/// Finds or takes the slot for `key` in a table of `size` slots, a power of two; null if there is
/// no room. Slots are never freed, so a key gets the same answer all frame.
template <class Slot, class OnInsert>
static __device__ inline Slot* find_slot(Slot* slots, u32 size, u64 key,
                                         const OnInsert& on_insert) {
  constexpr u32 max_probes = 64;
  u32 index = hash_key(key);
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

/// The frame's id for a site. The first to use a site copies its description out for the host.
static __device__ inline u32 site_id(const char* site) {
  const Ring& ring = unit_ring;
  // The table starts at 1, since id 0 is reserved.
  const SiteSlot* const slot =
      find_slot(ring.sites + 1, max_sites, reinterpret_cast<u64>(site), [&](SiteSlot& fresh) {
        u32 length = 0;
        for (u32 fields = 0; fields < 3; ++length) fields += site[length] == 0 ? 1 : 0;
        const u32 begin = atomicAdd(&ring.counters->text_bytes, length);
        if (begin + length > site_text_bytes) return;
#pragma unroll 1
        for (u32 i = 0; i < length; ++i) ring.text[begin + i] = site[i];
        fresh.text_begin = begin;
        fresh.text_end = begin + length;
      });
  return slot == nullptr ? 0 : static_cast<u32>(slot - ring.sites);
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

/// Room for `wanted` at the end of a warp's list, or null once its stream has left the ring.
static __device__ inline Record* claim_in_ring(u64 key, Fill wanted) {
  const Ring& ring = unit_ring;
  WarpSlot* const slot = find_slot(ring.warps, ring.warp_slots, key, [](WarpSlot&) {});
  if (slot == nullptr) return nullptr;
  for (u32 chunk = peek(slot->current); chunk != overflow_chunk;) {
    u32* link = &slot->first;
    if (chunk != no_chunk) {
      ChunkHeader& header = ring.headers[chunk];
      const Fill before{atomicAdd(&header.claimed.bits, wanted.bits)};
      if (before.records() + wanted.records() <= chunk_records) {
        return ring.chunk(chunk) + before.records();
      }
      if (before.records() <= chunk_records) header.sealed = before;
      link = &header.next;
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
  return nullptr;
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

/// Sends the records of `writers` to the host. All of `lanes` must call it.
static __device__ __noinline__ void overflow(u32 lanes, u32 writers, bool writes, Record record,
                                             u64 key) {
  const Ring& ring = unit_ring;
  constexpr u64 no_ticket = ~0ULL;
  const u32 shard = hash_key(key) % ring_shards;
  u64 ticket = no_ticket;
  if ((lanes & lanes_below()) == 0) {
    const u64 count = __popc(writers);
    if (key == 0) {
      atomicAdd(&ring.counters->unnamed, count);
    } else {
      ticket = atomicAdd(&ring.counters->tickets[shard].value, count);
      if (!await_room(shard, ticket + count)) ticket = no_ticket;
    }
  }
  ticket = __shfl_sync(lanes, ticket, __ffs(static_cast<int>(lanes)) - 1);
  __syncwarp(lanes);  // orders the other lanes' writes after the first lane's acquire
  if (!writes || ticket == no_ticket) return;
  ticket += __popc(writers & lanes_below());
  OverflowCell& cell =
      ring.cells[u64{shard} * ring.queue_cells + (ticket & (ring.queue_cells - 1))];
  cell.record = record;
  cell.key = key;
  asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(&cell.stamp), "l"(ticket + 1) : "memory");
}

/// Writes one record for each distinct `group` among `lanes`, all of which must call it.
static __device__ inline void write_records(u32 lanes, u64 key, Kind kind, u32 site, u64 payload,
                                            u64 group) {
  const u32 below = lanes_below();
  const u32 peers = __match_any_sync(lanes, group);
  const bool writes = (peers & below) == 0;
  const u32 writers = __ballot_sync(lanes, writes);
  const bool first = (lanes & below) == 0;
  const bool access = kind <= Kind::store;
  const Record record{payload, peers, Record::describe(kind, site, __popc(lanes), access && first)};

  Record* place = nullptr;
  if (first && key != 0) place = claim_in_ring(key, Fill::make(__popc(writers), access ? 1 : 0));
  place = reinterpret_cast<Record*>(  // NOLINT(performance-no-int-to-ptr)
      __shfl_sync(lanes, reinterpret_cast<u64>(place), __ffs(static_cast<int>(lanes)) - 1));
  if (place == nullptr) {
    overflow(lanes, writers, writes, record, key);
  } else if (writes) {
    place[__popc(writers & below)] = record;
  }
}

/// Records an access of `parts` requests that are `width` bytes apart, or an event (one part).
/// All of `lanes` must call it, and they leave together.
///
/// It is kept out of line: inlined, its atomics and waits make ptxas put YIELD into the caller's
/// loops, which can change the very masks that are being measured.
[[maybe_unused]] static __device__ __noinline__ void record(u32 lanes, Kind kind, const char* site,
                                                            u64 payload, u32 width, u32 parts) {
  const bool access = kind <= Kind::store;
  // Shared, local and constant memory do not go through the modelled caches.
  const bool counts =  // NOLINTNEXTLINE(performance-no-int-to-ptr)
      !access || __isGlobal(reinterpret_cast<const void*>(payload)) != 0;
  const u32 counted = __ballot_sync(lanes, counts);
  if (counts) {
    const u64 key = warp_key();
    const u32 id = site_id(site);
#pragma unroll 1
    for (u32 part = 0; part < parts; ++part, payload += width) {
      write_records(counted, key, kind, id, payload, access ? payload >> sector_shift : payload);
    }
  }
  __syncwarp(lanes);
}

#endif  // __CUDA_ARCH__

/// In host code, and outside a frame, this does nothing.
static __host__ __device__ __forceinline__ void hook([[maybe_unused]] Kind kind,
                                                     [[maybe_unused]] const char* site,
                                                     [[maybe_unused]] u64 payload,
                                                     [[maybe_unused]] u32 width,
                                                     [[maybe_unused]] u32 parts) {
#ifdef __CUDA_ARCH__
  if (unit_ring.counters != nullptr) record(__activemask(), kind, site, payload, width, parts);
#endif
}

}  // namespace dvrprof::detail
