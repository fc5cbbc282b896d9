// The device side of the hooks: turns what a warp does into records in the ring.
//
// Any subset of a warp may come here at any time, also while another branch of the same warp is
// here. So there are no barriers, no shared memory and no locks; all waiting goes back to the host,
// and is bounded.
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

static __device__ inline u64 block_index() {
  return u64{blockIdx.z * gridDim.y + blockIdx.y} * gridDim.x + blockIdx.x;
}

/// The calling warp's key. In a block whose index is too large for one it is 1, which no slot
/// holds. Hooks inline it, so that the compiler can work it out once for all of them.
static __device__ __forceinline__ u64 warp_key() {
  u64 launch = 0;
  asm("mov.u64 %0, %%gridid;" : "=l"(launch));
  const u64 block = block_index();
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 warps = (blockDim.x * blockDim.y * blockDim.z - 1) / warp_size + 1;
  const u64 key = WarpKey::make(launch, static_cast<u32>(block), warps, thread / warp_size).bits;
  return block < WarpKey::max_blocks ? key : 1;
}

/// Whether the key is that of a block within WarpKey::max_blocks.
static __device__ inline bool is_named(u64 key) { return static_cast<long long>(key) < 0; }

static __device__ inline u32 hash_key(u64 key) { return key * 0x9e3779b97f4a7c15ULL >> 40; }

/// A site's first choice of slot. Literals lie close together, so half of the address will do.
static __device__ inline u32 hash_site(const char* site) {
  return static_cast<u32>(reinterpret_cast<u64>(site)) * 0x9e3779b1U / (~0U / (max_sites + 1) + 1);
}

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

/// The first to use a site copies its description out for the host.
[[maybe_unused]] static __device__ __noinline__ u32 enrol_site(const char* site) {
  const Ring& ring = unit_ring;
  const SiteSlot* const slot = find_slot(ring.sites, max_sites + 1, reinterpret_cast<u64>(site),
                                         hash_site(site), [&](SiteSlot& fresh) {
                                           u32 length = 0;
                                           for (u32 fields = 0; fields < 3; ++length)
                                             fields += site[length] == 0 ? 1 : 0;
                                           const u32 begin =
                                               atomicAdd(&ring.counters->text_bytes, length);
                                           if (begin + length > site_text_bytes) return;
#pragma unroll 1
                                           for (u32 i = 0; i < length; ++i)
                                             ring.text[begin + i] = site[i];
                                           fresh.text_begin = begin;
                                           fresh.text_end = begin + length;
                                         });
  return slot == nullptr ? 0 : static_cast<u32>(slot - ring.sites);
}

/// The frame's id for a site.
static __device__ inline u32 site_id(const char* site) {
  const u32 id = hash_site(site);
  return unit_ring.sites[id].key == reinterpret_cast<u64>(site) ? id : enrol_site(site);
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

/// Whether the frame's Sample takes the calling warp. All of `lanes` must call it.
[[maybe_unused]] static __device__ __noinline__ bool is_sampled(u32 lanes, u64 key, Kind kind,
                                                                u64 payload) {
  const Ring& ring = unit_ring;
  if (!ring.sample.takes_block(block_index())) return false;
  if (!ring.sample.has_region() || !is_named(key)) return true;
  const bool enters = __any_sync(lanes, kind == Kind::pixel && ring.sample.takes_pixel(payload));
  bool taken = false;
  if ((lanes & lanes_below()) == 0) {
    u32 index = hash_key(key);
#pragma unroll 1
    for (u32 probe = 1; probe <= max_probes && !taken; index += probe++) {
      u64& slot = ring.region_warps[index % region_warp_slots];
      const u64 found = enters ? atomicCAS(&slot, 0, key) : peek(slot);
      taken = found == key || (enters && found == 0);
      if (found == 0) break;
    }
    if (enters && !taken) atomicExch(&ring.counters->region_too_large, 1);
  }
  return __any_sync(lanes, taken);
}

/// Writes a burst of `parts` requests that are `width` bytes apart, or an event. All of `lanes`
/// must call it.
template <Kind kind, u32 width, u32 parts>
static __device__ inline void write_burst(u32 lanes, u64 key, const char* site, u64 payload) {
  constexpr bool access = is_access(kind);
  const u32 below = lanes_below();
  const bool first = (lanes & below) == 0;
  Record records[parts];
  u32 places[parts];  // within the burst
  bool writes[parts], repeats[parts];
  u32 count = 0;
  const u32 id = access || kind == Kind::enter_scope ? site_id(site) : 0;
  const u32 info = Record::describe(kind, id, access ? __popc(lanes) : 1, parts);
  // The lowest lane of each address.
  const u32 distinct =
      access ? __ballot_sync(lanes, (__match_any_sync(lanes, payload) & below) == 0) : 0;
#pragma unroll
  for (u32 part = 0; part < parts; ++part) {
    const u64 address = payload + u64{part} * width;
    const u32 peers = kind > Kind::pixel
                          ? lanes
                          : __match_any_sync(lanes, access ? address >> sector_shift : address);
    records[part] = {
        address, peers,
        access ? info + (__popc(peers & distinct) * width - 1) * Record::used_unit : info};
    // Addresses are aligned to `width`, so a lane enters a sector at its first byte.
    repeats[part] = part != 0 && peers == records[part - 1].lanes && address % 32 != 0;
    writes[part] = (peers & below) == 0 && !repeats[part];
    const u32 writers = kind > Kind::pixel ? 1 : __ballot_sync(lanes, writes[part]);
    places[part] = kind > Kind::pixel ? 0 : count + __popc(writers & below);
    count += __popc(writers);
  }
  u32 run = 0;
#pragma unroll
  for (u32 part = parts - 1; part != 0; --part) {
    run = repeats[part] ? run + Record::repeat_unit : 0;
    records[part - 1].info += run;
  }
  if (access && first) records[0].info |= Record::first_flag;

  u32 place = first ? claim_in_ring(key, Fill::make(count, access ? 1 : 0)) : no_place;
  place = __shfl_sync(lanes, place, __ffs(static_cast<int>(lanes)) - 1);
  if (place != no_place) {
    Record* const out = unit_ring.records + place - chunk_records;
#pragma unroll
    for (u32 part = 0; part < parts; ++part) {
      if (writes[part]) out[places[part]] = records[part];
    }
  } else if (const u64 ticket = claim_in_queue(lanes, key, count); ticket != no_ticket) {
#pragma unroll
    for (u32 part = 0; part < parts; ++part) {
      if (writes[part]) send_to_host(key, ticket + places[part], records[part]);
    }
  }
}

/// Records an access of `parts` requests that are `width` bytes apart, or an event (one part).
/// All of `lanes` must call it, and they leave together.
///
/// It is kept out of line: inlined, its atomics and waits make ptxas put YIELD into the caller's
/// loops, which can change the very masks that are being measured.
template <Kind kind, u32 width, u32 parts>
static __device__ __noinline__ void record(u32 lanes, u64 key, const char* site, u64 payload) {
  // Shared, local and constant memory do not go through the modelled caches.
  const bool counts =  // NOLINTNEXTLINE(performance-no-int-to-ptr)
      !is_access(kind) || __isGlobal(reinterpret_cast<const void*>(payload)) != 0;
  const u32 counted = is_access(kind) ? __ballot_sync(lanes, counts) : lanes;
  if (counts && (unit_ring.sampled == 0 || is_sampled(counted, key, kind, payload))) {
    constexpr u32 rest = (parts - 1) % max_parts + 1;
    if constexpr (parts > max_parts) {
#pragma unroll 1
      for (u32 part = rest; part < parts; part += max_parts, payload += u64{max_parts} * width) {
        write_burst<kind, width, max_parts>(counted, key, site, payload);
      }
    }
    write_burst<kind, width, rest>(counted, key, site, payload);
  }
  __syncwarp(lanes);
}

#endif  // __CUDA_ARCH__

/// In host code, and outside a frame, this does nothing.
template <Kind kind, u32 width = 0, u32 parts = 1>
static __host__ __device__ __forceinline__ void hook([[maybe_unused]] const char* site,
                                                     [[maybe_unused]] u64 payload) {
#ifdef __CUDA_ARCH__
  if (unit_ring.counters != nullptr)
    record<kind, width, parts>(__activemask(), warp_key(), site, payload);
#endif
}

}  // namespace dvrprof::detail
