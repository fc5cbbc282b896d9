// The layout of the ring, in which a GPU records its trace.
//
// The ring is a ChunkPool, plus the hash tables and counters that the hooks need while they record.
// A warp that gets no further chunk sends the rest of its stream
// through the overflow queues, circular buffers in mapped host memory that a host thread empties.
// Zeroed memory is an empty ring.
#pragma once

#include "dvrprof/decode/texture_layout.hpp"
#include "dvrprof/record/notices.hpp"
#include "dvrprof/trace/chunks.hpp"
#include "dvrprof/trace/sample.hpp"

namespace dvrprof::detail {

/// The size of the table of warps. A warp needs a chunk, so the table is at most half full.
constexpr u32 warp_slots_for(u32 chunks) {
  u32 slots = 64;
  while (slots < 2 * chunks) slots *= 2;
  return slots;
}

/// The top bit of a word, which agree() sets when its value is final. The key of every slot that is
/// taken has it.
template <class T>
constexpr T sealed = T{1} << (8 * sizeof(T) - 1);

/// Where the search for a 64-bit key begins, once it is masked to the size of a table.
DVRPROF_DETAIL_HD constexpr u32 hash_key(u64 key) {
  // The rotation keeps a WarpKey's launch from lying over its block.
  const auto high = static_cast<u32>(key >> 32);
  const u32 folded = static_cast<u32>(key) + (high >> 10 | high << 22) * 0x85ebca6bU;
  const u64 product = u64{folded} * 0x9e3779b9U;
  return static_cast<u32>(product ^ product >> 32);
}

/// Describes a burst or event in an overflow queue. It has the index of the first record.
struct alignas(16) Envelope {
  u64 key;
  u32 records;
  u32 ready;  ///< The device sets it once the records are written, and the host clears it.
};

/// How many counters hand out chunks, and how many overflow queues there are. There are many, since
/// warps that meet at one counter must try again: see fetch_add().
constexpr u32 ring_shards = 256, ring_queues = 64;

struct alignas(128) ShardCounter {
  u64 value;
};

/// Why warps have stopped waiting for the host. From then on nobody waits.
enum class Stall : u32 { none, host, watchdog };

/// Waits are timed in ticks of 2^20 ns.
constexpr u32 tick_shift = 20;

struct RingCounters {
  static constexpr u32 clocks = 256;

  ShardCounter chunks_taken[ring_shards];  ///< Shard s owns chunks s + 1, s + 1 + ring_shards, ...
  ShardCounter tickets[ring_queues];       ///< Records handed to each overflow queue.
  Record discarded[max_burst_records];     ///< Lost records are written here, and never read.
  u64 overflow_clocks[clocks];  ///< High half: a launch's number + 1. Low: its first tick here.
  u64 unnamed;                  ///< Records of warps that have no key.
  u64 text_bytes;
  u32 notices;
  Stall stall;
  u32 marked_launch;  ///< The number of the latest PassSlot::probe.

  /// No chunk beyond it has been taken, of a ring of `chunks`.
  u32 highest_chunk(u32 chunks) const {
    u64 rows = 0;
    for (const ShardCounter& taken : chunks_taken) rows = taken.value > rows ? taken.value : rows;
    return rows * ring_shards < chunks ? static_cast<u32>(rows * ring_shards) : chunks;
  }
};

/// Stands for the kind of a load that was given a temporary. No site has this kind otherwise.
constexpr Kind temporary_site = Kind::deferred;

struct SiteSlot {
  u64 key;
  u32 text_begin, text_end;  ///< In Ring::text: "file\0text\0".
  u32 line;
  Kind kind;
  u32 describer;     ///< The threads that find the site new agree here on which describes it.
  u32 is_trilinear;  ///< See SiteTraits. It is set when the site's fetches are expanded.
};
static_assert(sizeof(SiteSlot) == 32, "a power of two saves each hook a multiplication");

struct TileSlot {
  u64 key;  ///< From Tile::key(). The slot's index is the tile's id.
};

/// An entry of the table that gives launches the name of their pass. A kernel can name its own
/// launch, with DVRPROF_PASS. The host cannot, since it never learns a launch's %gridid. So it
/// launches a tiny *marker* kernel before and after, and each marker makes an entry.
struct PassSlot {
  static constexpr u32 slots = 1U << 16;
  /// A probe names nothing. It only tells the host its own number.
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

constexpr u32 site_text_bytes = 1U << 21;

/// What a kernel needs to record. `counters` is null outside a frame.
struct Ring : ChunkPool {
  RingCounters* counters;
  /// Where the branches of a warp agree on a link: for each WarpSlot::first, and then each chunk
  /// id.
  u32* link_votes;
  SiteSlot* sites;
  char* text;
  Record* queued;         ///< Host memory: the overflow queues, each of queue_stride() records.
  Envelope* envelopes;    ///< Host memory: one for each of `queued`.
  ShardCounter* drained;  ///< Host memory: the tickets that the host has taken from each queue.
  RegionSlot* region_warps;
  TileSlot* tiles;
  PassSlot* passes;
  LaunchSlot* launches;           ///< Null in epoch 0.
  const TextureLayout* textures;  ///< See find_texture().
  const u32* texture_ids;         ///< For each slot of `textures`; 0 for a free one.
  FrameSize frame;
  Sample sample;
  u32 filters;  ///< Whether `sample` leaves anything out, or `epoch` is not 0.
  u32 stall_ticks;
  int watchdog_ticks;  ///< How long a launch may use the queues.
  u32 queue_records;   ///< A power of two.
  u32 epoch, first_numbered;
  u32 texture_slots;  ///< The size of `textures`.

  /// A burst never wraps around the end of its queue. It runs on into some spare room there.
  DVRPROF_DETAIL_HD u32 queue_stride() const { return queue_records + max_burst_records; }
  /// The index in `queued` and `envelopes`.
  DVRPROF_DETAIL_HD u32 queue_index(u32 shard, u64 ticket) const {
    return shard * queue_stride() + (static_cast<u32>(ticket) & (queue_records - 1));
  }
};

}  // namespace dvrprof::detail
