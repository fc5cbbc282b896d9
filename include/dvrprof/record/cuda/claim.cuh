// How a warp gets room for an entry when its cursor has none: in a new extent, or else in the
// queues to the host.
//
// One lane claims the room for all active lanes, and a divergent branch of the same warp may be in
// this code too. So it has no barriers and never waits for a lane. Waits for the host are bounded.
#pragma once

#include "dvrprof/record/cuda/cursor.cuh"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

/// Notes how much of its extent the cursor has filled, before it leaves that extent.
static __device__ __forceinline__ void close_extent(const Cursor& cursor) {
  if (is_chunk(cursor.extent)) global(unit_ring.extents)[cursor.extent].units = cursor.used_units();
}

/// Sets `entry.cursor` to the index of the warp's cursor. If the table is full, the warp gets the
/// spare cursor at its end, which never has room.
DVRPROF_DETAIL_STEP void find_cursor_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  entry.cursor = ring.cursor_slots;
  if (entry.unique_key == no_key) return;
  const u32 index = find_key(ring.cursors, ring.cursor_slots, entry.key);
  if (index != no_slot) entry.cursor = index;
}

/// Resets the cursor if it was set in an earlier epoch, as when a CUDA graph runs again.
DVRPROF_DETAIL_STEP void renew_cursor_slowly(EntryRef given) {
  const Ring& ring = unit_ring;
  Cursor& cursor = global(ring.cursors)[(*given).cursor];
  if (cursor.epoch == ring.epoch) return;
  close_extent(cursor);
  cursor.extent = no_chunk;
  cursor.at = cursor.end = 0;
  cursor.epoch = ring.epoch;
}

/// Picks a shard with free chunks and the size of the warp's next extent, for add_slowly() to
/// claim. Returns false, and sets `amount` to 0, if all shards are exhausted.
DVRPROF_DETAIL_STEP bool choose_shard_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  const u32 last = global(ring.cursors)[entry.cursor].extent;
  // The Extent of no_chunk is empty, so a warp's first extent has one chunk.
  entry.amount = ::min(::max(2U * global(ring.extents)[last].chunks, 1U), max_extent_chunks);
  entry.shard = hash_key(entry.cursor + last) / (~0U / ring_shards + 1);
#pragma unroll 1
  for (u32 left = ring_shards; left != 0; --left, reload()) {
    entry.shard = (entry.shard + 1) % ring_shards;
    entry.counter = &ring.counters->chunks_taken[entry.shard].value;
    if (static_cast<u32>(*global(entry.counter)) <
        ring.shard_size(entry.shard, ring.recording_chunks))
      return true;
  }
  entry.amount = 0;
  return false;
}

/// Fills in the Extent for the chunks that add_slowly() claimed. `before` becomes its first chunk,
/// and `amount` its size. Returns false if other warps have exhausted the shard meanwhile.
DVRPROF_DETAIL_STEP bool open_extent_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  const u32 size = ring.shard_size(entry.shard, ring.recording_chunks);
  if (entry.before >= size) return false;
  entry.amount = ::min(entry.amount, size - entry.before);
  entry.before += ring.shard_begin(entry.shard);
  reload();
  Extent& extent = global(ring.extents)[entry.before];
  extent.cursor = entry.cursor;
  extent.textures = global(ring.counters)->textures;
  extent.chunks = entry.amount;
  return true;
}

/// Moves the cursor into the new extent. If there is none, the warp uses the overflow queues from
/// now on. Another branch of the warp may have moved the cursor since the last step, but none can
/// run during this one.
DVRPROF_DETAIL_STEP void move_cursor_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  Cursor& cursor = global(ring.cursors)[entry.cursor];
  const u32 last = cursor.extent, fresh = entry.amount == 0 ? overflow_chunk : entry.before;
  if (last == overflow_chunk) return;
  close_extent(cursor);
  cursor.extent = fresh;
  cursor.at = entry.amount == 0 ? 0 : first_unit(fresh);
  cursor.end = cursor.at + entry.amount * chunk_records;
  reload();
  if (last != no_chunk) {
    global(ring.headers)[last].next = fresh;
  } else if (fresh != overflow_chunk) {
    global(ring.warps)[fresh].key = entry.unique_key;
    global(ring.warps)[fresh].first = fresh;
  }
}

/// Takes room for the entry at the cursor, if there is enough. Returns whether the warp needs a new
/// extent.
DVRPROF_DETAIL_STEP bool lacks_extent_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  if (const u32 at = advance(entry.cursor, __activemask(), entry.units); at < no_room) {
    entry.room = ring.units() + at;
    return false;
  }
  return entry.cursor != ring.cursor_slots &&
         global(ring.cursors)[entry.cursor].extent != overflow_chunk;
}

/// The time in ticks of 2^20 ns, about a millisecond. It wraps after 52 days.
static __device__ inline u32 ticks() {
  u64 nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return static_cast<u32>(nanoseconds >> tick_shift);
}

/// Sets `entry.ticks` to the time at which any warp of the launch first needed an overflow queue.
/// Ring::watchdog_ticks is measured from that time.
DVRPROF_DETAIL_STEP void start_overflow_clock_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const u32 number = WarpKey{entry.unique_key}.launch() + 1;
  u64& clock = global(unit_ring.counters)->overflow_clocks[number % RingCounters::clocks];
  if (high_word(clock) != number) reduce_or(clock, 0);  // L1 may have a stale copy
  if (high_word(clock) != number) clock = join_words(ticks(), number);
  entry.ticks = static_cast<u32>(clock);
}

/// Picks the warp's overflow queue, and the units that add_slowly() claims: entry plus Envelope.
DVRPROF_DETAIL_STEP void choose_queue_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  entry.shard = hash_key(entry.unique_key) / (~0U / ring_queues + 1);
  entry.counter = &unit_ring.counters->tickets[entry.shard].value;
  entry.amount = 1 + entry.units;
}

/// Waits until the queue has room for the entry, and sets `room`. Gives up, for the whole frame, if
/// the host takes nothing from the queue for too long, or if the GPU's watchdog could end the
/// kernel.
DVRPROF_DETAIL_STEP void await_room_slowly(EntryRef given) {
  SlowEntry& entry = *given;
  const Ring& ring = unit_ring;
  entry.room = ring.counters->discarded;
  entry.missing = 0;
#pragma unroll 1
  for (;; reload()) {
    if (global(ring.counters)->stall != Stall::none) return;
    const auto drained = static_cast<u32>(global(ring.drained)[entry.shard].value);
    const u32 missing = entry.before + entry.amount - drained - ring.queue_units, now = ticks();
    if (static_cast<int>(now - entry.ticks) > ring.watchdog_ticks)
      global(ring.counters)->stall = Stall::watchdog;
    if (static_cast<int>(missing) <= 0) break;
    if (missing != entry.missing) entry.last_progress = now;
    entry.missing = missing;
    reload();
    if (now - entry.last_progress > ring.stall_ticks) global(ring.counters)->stall = Stall::host;
    pause(::min(512 + 8 * entry.missing, 1U << 17));  // warps far back in the queue poll less
    __threadfence_system();  // invalidates L1, so that the next poll reads fresh values
  }
  reload();
  EntryUnit* const first = global(ring.in_queue(entry.shard, entry.before));
  entry.room = first + 1;
  *reinterpret_cast<Envelope*>(first) = {entry.unique_key, global(ring.counters)->textures, 0};
}

/// Gives the cursor new extents until one has room for the entry, and sets `room`. Leaves that null
/// if the ring is full.
static __device__ __forceinline__ void claim_new_extent(SlowEntry& entry) {
#pragma unroll 1
  do {
    if (choose_shard_slowly(entry)) {
      add_slowly(entry);
      if (!open_extent_slowly(entry)) continue;
    }
    move_cursor_slowly(entry);
  } while (lacks_extent_slowly(entry));
}

/// Takes room for the entry in the warp's overflow queue. If that fails, `room` points to
/// RingCounters::discarded.
static __device__ __forceinline__ void claim_in_queue(SlowEntry& entry) {
  if (entry.unique_key == no_key) {
    notice(unnamed_warp);
    entry.room = unit_ring.counters->discarded;
    return;
  }
  start_overflow_clock_slowly(entry);
  choose_queue_slowly(entry);
  add_slowly(entry);
  await_room_slowly(entry);
}

/// Marks an entry in an overflow queue as ready for the host. Does nothing for an entry in the
/// ring. All of `lanes` must call it, once they have written the entry.
static __device__ __forceinline__ void publish(u32 lanes, EntryUnit* room, u32 units) {
  const Ring& ring = unit_ring;
  const u64 offset = reinterpret_cast<u64>(room) - reinterpret_cast<u64>(ring.queued);
  if (offset >= u64{ring.queue_stride()} * ring_queues * sizeof(EntryUnit)) return;
  __syncwarp(lanes);
  if (!is_lowest_of(lanes)) return;
  asm volatile("st.release.sys.global.u32 [%0], %1;"
               :
               : "l"(__cvta_generic_to_global(&reinterpret_cast<Envelope*>(room - 1)->units)),
                 "r"(units)
               : "memory");
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
