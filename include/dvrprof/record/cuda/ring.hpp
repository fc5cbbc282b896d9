// The layout of the ring, in which a GPU records its entries. Zeroed memory is an empty ring.
//
// The ring is a ChunkPool, plus the tables and counters that the recorder needs. A warp writes into
// an *extent* of consecutive chunks, at its Cursor. When the frame ends each extent is decoded in
// place, and the pool is then a finished trace.
//
// A warp that gets no further extent sends the rest of its entries through the overflow queues,
// circular buffers in mapped host memory that a host thread empties.
#pragma once

#include "dvrprof/decode/entry.hpp"
#include "dvrprof/record/notices.hpp"
#include "dvrprof/trace/chunks.hpp"
#include "dvrprof/trace/sample.hpp"
#include "dvrprof/trace/warp_clocks.hpp"

namespace dvrprof::detail {

/// The top bit of a word, which agree() sets when the word's value is final. It is set in the key
/// of every occupied slot of the hash tables.
template <class T>
constexpr T sealed = T{1} << (8 * sizeof(T) - 1);

/// The factors of hash_key(). A warp whose cursor collides takes the slow path at every hook. A
/// linear hash avoids the collisions that a random one would give the warps of a launch. The second
/// factor was found by a search, to do the same for frames of several launches.
constexpr u32 low_word_factor = 0x9e3779b9U, high_word_factor = 0x85d4940fU;

/// A 32-bit hash of a 64-bit key. Its high bits spread neighbouring keys evenly.
DVRPROF_DETAIL_HD constexpr u32 hash_key(u64 key) {
  return static_cast<u32>(key) * low_word_factor + high_word(key) * high_word_factor;
}

/// A warp's extents double in size up to this, so that a short stream wastes little and a long one
/// seldom needs a new extent.
constexpr u32 max_extent_chunks = 8;
static_assert(max_entry_units <= chunk_records && sizeof(EntryUnit) == sizeof(Record));

/// The index of a chunk's first unit in the ring.
DVRPROF_DETAIL_HD constexpr u32 first_unit(u32 chunk) { return (chunk - 1) * chunk_records; }

/// Where a warp writes its next entry. Each Cursor is a slot of a hash table, and fills one sector.
struct alignas(32) Cursor {
  u64 key;     ///< From hashed_warp_key().
  u64 epoch;   ///< The Ring::epoch in which the members below were set.
  u32 at;      ///< The next free unit, counted from the start of the ring.
  u32 end;     ///< The unit after the extent's last.
  u32 extent;  ///< The first chunk of the current extent; or no_chunk, or overflow_chunk.

  /// The units of its extent that hold entries.
  DVRPROF_DETAIL_HD u32 used_units() const { return at - first_unit(extent); }
};

/// The size of the table of cursors. Each warp in the ring needs a chunk, and kernels get only
/// three quarters of the chunks, so the ring fills up before the table does.
constexpr u32 cursor_slots_for(u32 chunks) {
  u32 slots = 64;
  while (slots < chunks) slots *= 2;
  return slots;
}

/// Describes the extent that begins at a chunk. ChunkHeader::next of that chunk is the warp's next
/// extent.
struct alignas(16) Extent {
  u32 cursor;    ///< The index of its warp's Cursor.
  u32 textures;  ///< The texture table that was current when the extent was claimed.
  u16 chunks;    ///< 0 if no extent begins here, and again once it is decoded.
  u16 units;     ///< Cursor::used_units(), once the cursor has left the extent.
};

/// Comes before each entry in an overflow queue.
struct alignas(16) Envelope {
  u64 key;
  u32 textures;  ///< The number of the texture table to decode the entry with.
  u32 units;     ///< The entry's size. The device writes it last, so 0 means not ready.
};
static_assert(sizeof(Envelope) == sizeof(EntryUnit));

/// How many counters hand out chunks, and how many overflow queues there are. There are many, since
/// warps that contend for one counter must retry: see fetch_add().
constexpr u32 ring_shards = 256, ring_queues = 64;

struct alignas(128) ShardCounter {
  u64 value;
};

/// Why warps gave up waiting for the host. Once it is set, entries that overflow are discarded.
enum class Stall : u32 { none, host, watchdog };

/// Waits are timed in ticks of 2^20 ns.
constexpr u32 tick_shift = 20;

struct RingCounters {
  static constexpr u32 clocks = 256, lane_sums = 4096;

  EntryUnit discarded[max_entry_units];  ///< Lost entries are written here, and never read.
  /// These sum to the active lanes of all entries. They do not depend on the cursors, so a decoded
  /// trace with fewer lanes has lost something.
  u64 lanes[lane_sums];
  u64 overflow_clocks[clocks];  ///< (launch + 1) << 32 | the tick of its first overflow.
  u64 text_bytes;
  u32 notices;
  Stall stall;
  u32 marked_launch;                       ///< The launch number of the last PassSlot::probe.
  u32 textures;                            ///< The number of the frame's current table of textures.
  ShardCounter chunks_taken[ring_shards];  ///< See Ring::shard_begin().
  ShardCounter tickets[ring_queues];       ///< Units handed out in each overflow queue.
};

/// The Kind that marks the site of a DVRPROF_LOAD of a temporary. No other site has this Kind.
constexpr Kind temporary_site = Kind::executed;

struct alignas(32) SiteSlot {
  u64 key;
  u64 unsealed_key;          ///< `key` without `sealed`, for advance(). Set just after `key`.
  u32 text_begin, text_end;  ///< In Ring::text: a macro's literal, or the file of a SourceLine.
  u32 line;                  ///< Of a SourceLine, and 0 for a macro.
  /// Threads that find a new site use agree() on this word to elect the one that copies its text.
  /// The lowest byte is the site's Kind.
  u32 describer;
};

struct TileSlot {
  u64 key;  ///< From Tile::key(). The slot's index is the tile's id.
};

/// An entry of the table that gives launches the name of their pass. A kernel can name its own
/// launch, with DVRPROF_PASS. The host cannot, since it never learns a launch's %gridid. So it
/// launches a tiny *marker* kernel before and after, and each marker makes an entry.
struct PassSlot {
  static constexpr u32 slots = 1U << 16;
  /// A `probe` marker gives no name. It only reports its launch number in `marked_launch`.
  enum Source : u32 { hook, opening_marker, closing_marker, probe };

  u64 key;  ///< WarpKey::launch() + 1.
  Source source;
  u32 name;  ///< The hook's site, or the host's number for the name.
};

/// A CUDA graph's kernels have the same %gridid each time that it runs. So each launch of a graph
/// begins a new epoch of the frame. From epoch 1 on, a launch's number is Ring::first_numbered plus
/// the index of its slot here, until the host sorts the launches when the frame ends.
struct LaunchSlot {
  static constexpr u32 slots = 1U << 19;

  u64 key;  ///< The epoch in the high half, and the low bits of %gridid in the low half.
};

struct RegionSlot {
  static constexpr u32 slots = 1U << 21;

  u64 key;  ///< Of a warp that has entered the sample's region.
};

/// From a warp's first pixel hook to its last hooked store, in a frame that is timed.
struct ClockSlot {
  u64 key;  ///< Its WarpKey.
  WarpClocks clocks;
};

constexpr u32 site_text_bytes = 1U << 21;

/// What a kernel needs to record. `counters` is null outside a frame. `warps` has a slot for each
/// chunk id, which is in use if a warp's stream begins there.
struct Ring : ChunkPool {
  RingCounters* counters;
  Cursor* cursors;  ///< `cursor_slots` of them, and then one that never has room.
  Extent* extents;  ///< Indexed by chunk id.
  SiteSlot* sites;
  char* text;
  EntryUnit* queued;      ///< Host memory: the overflow queues, each of queue_stride() units.
  ShardCounter* drained;  ///< Host memory: the tickets that the host has taken from each queue.
  RegionSlot* region_warps;
  TileSlot* tiles;
  PassSlot* passes;
  LaunchSlot* launches;  ///< Null in epoch 0.
  ClockSlot* clocks;     ///< Null unless the frame is timed. `counters` is null then.
  FrameSize frame;
  Sample sample;
  u32 cursor_slots;  ///< A power of two.
  u32 clock_slots;   ///< Likewise.
  u32 is_open;       ///< Whether there are either `counters` or `clocks`.
  u32 shard_chunks;  ///< The chunks in each shard of the ring.
  /// The chunks of a shard that kernels may take. The rest are kept for decoding, since records may
  /// need more room than their entries.
  u32 recording_chunks;
  u32 stall_ticks;     ///< How long a warp waits for a queue that the host does not empty.
  int watchdog_ticks;  ///< How long a launch may go on after its first overflow.
  u32 queue_units;     ///< A power of two.
  u32 epoch, first_numbered;
  u32 zero;  ///< Always 0, but ptxas cannot fold it: see advance().

  /// The id of a shard's first chunk.
  DVRPROF_DETAIL_HD u32 shard_begin(u32 shard) const { return 1 + shard * shard_chunks; }
  /// The number of chunks in a shard, capped at `most`. The last shards may be short or empty.
  DVRPROF_DETAIL_HD u32 shard_size(u32 shard, u32 most) const {
    const u32 before = shard * shard_chunks, left = before < chunks ? chunks - before : 0;
    const u32 size = left < shard_chunks ? left : shard_chunks;
    return size < most ? size : most;
  }

  /// How many of the shard's chunks have been handed out. They are its first ones.
  u32 used_chunks(u32 shard, const RingCounters& counted) const {
    return shard_size(shard, static_cast<u32>(counted.chunks_taken[shard].value));
  }

  DVRPROF_DETAIL_HD EntryUnit* units() const { return reinterpret_cast<EntryUnit*>(records); }

  /// A queue's size plus room for one entry, so that an entry at its end need not wrap around.
  DVRPROF_DETAIL_HD u32 queue_stride() const { return queue_units + max_entry_units; }
  DVRPROF_DETAIL_HD EntryUnit* in_queue(u32 shard, u64 ticket) const {
    return queued + (shard * queue_stride() + (static_cast<u32>(ticket) & (queue_units - 1)));
  }
};

}  // namespace dvrprof::detail
