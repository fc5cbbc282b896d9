// The layout of the ring, in which a GPU records its trace.
//
// The ring is a pool of chunks in device memory. Each warp strings its own chunks into a list and
// finds that list in a hash table. A warp that gets no further chunk sends the rest of its stream
// through the overflow queues, circular buffers in mapped host memory that a host thread empties.
// Zeroed memory is an empty ring.
#pragma once

#include "dvrprof/trace/sample.hpp"
#include "dvrprof/trace/texture_layout.hpp"

namespace dvrprof::detail {

constexpr u32 chunk_records = 128;
constexpr u64 chunk_bytes = chunk_records * sizeof(Record);

/// Chunk ids start at 1.
constexpr u32 no_chunk = 0;
constexpr u32 overflow_chunk = 0xffffffffU;  ///< The stream goes on in the overflow queues.

/// So that a record's place in the ring fits 32 bits: 64 GiB.
constexpr u32 max_chunks = overflow_chunk / chunk_records;

DVRPROF_DETAIL_HD constexpr bool is_chunk(u32 id) { return static_cast<int>(id) > 0; }

/// Records in the low half, bursts in the high half, so that one atomic advances both.
struct Fill {
  u64 bits;
  DVRPROF_DETAIL_HD static constexpr Fill make(u32 records, u32 bursts) {
    return {u64{bursts} << 32 | records};
  }
  DVRPROF_DETAIL_HD constexpr u32 records() const { return static_cast<u32>(bits); }
  DVRPROF_DETAIL_HD constexpr u32 bursts() const { return static_cast<u32>(bits >> 32); }
};

struct ChunkHeader {
  Fill claimed;  ///< Includes the claims that did not fit.
  Fill sealed;   ///< `claimed` as the first claim that did not fit found it.
  u32 next;

  /// What the chunk holds, once the kernel has ended. No burst straddles two chunks.
  DVRPROF_DETAIL_HD constexpr Fill fill() const {
    return claimed.records() <= chunk_records ? claimed : sealed;
  }
};

struct WarpSlot {
  u64 key;      ///< WarpKey::bits, or 0 while the slot is free.
  u32 first;    ///< The head of the warp's list.
  u32 current;  ///< A shortcut into the list. It may lag behind.
};

struct OverflowCell {
  Record record;
  u64 key;
  u64 stamp;  ///< The cell's ticket + 1, released once the rest is written.
};

/// Sharded counters, so that warps do not all contend for one address.
constexpr u32 ring_shards = 16;

struct alignas(128) ShardCounter {
  u64 value;
};

/// Things that some warp has met in the frame, as bits.
enum Notice : u32 {
  region_too_large = 1,
  has_tiles = 2,
  too_many_tiles = 4,
  has_passes = 8,
  too_many_passes = 16,
  untagged_texture = 32,
};

struct RingCounters {
  ShardCounter chunks_taken[ring_shards];  ///< Shard s owns chunks s + 1, s + 1 + ring_shards, ...
  ShardCounter tickets[ring_shards];       ///< Records handed to each overflow queue.
  u64 unnamed;                             ///< Records of blocks beyond WarpKey::max_blocks.
  u32 text_bytes;
  u32 notices;
  u32 stalled;  ///< Set when a warp has given up waiting; nobody waits after that.
};

struct SiteSlot {
  u64 key;
  u32 text_begin, text_end;  ///< In Ring::text: "file\0text\0".
  u32 line;
  Kind kind;
  u64 padding;  ///< To a power of two, which saves each hook a multiplication.
};

struct TileSlot {
  u64 key;  ///< From Tile::key(). The slot's index is the tile's id.
};

/// What is known of the pass of a launch. A kernel can name its own. The host cannot learn a
/// launch's number, so it launches a marker on either side of one that it names.
struct PassSlot {
  static constexpr u32 slots = 1U << 16;
  enum Source : u32 { hook, opening_marker, closing_marker };

  u64 key;  ///< WarpKey::launch() + 1.
  Source source;
  u32 name;  ///< The hook's site, or the host's number for the name.
};

constexpr u32 site_text_bytes = 1U << 21;

constexpr u32 region_warp_slots = 1U << 21;

/// What a kernel needs to record. `counters` is null outside a frame.
struct Ring {
  RingCounters* counters;
  Record* records;
  ChunkHeader* headers;  ///< By chunk id.
  WarpSlot* warps;
  SiteSlot* sites;
  char* text;
  OverflowCell* cells;    ///< Host memory: `queue_cells` for each shard.
  ShardCounter* drained;  ///< Host memory: the tickets that the host has taken from each queue.
  u64* region_warps;      ///< The keys of warps that have entered the sample's region, hashed.
  TileSlot* tiles;
  PassSlot* passes;
  const TextureLayout* textures;  ///< See find_texture().
  FrameSize frame;
  Sample sample;
  u32 sampled;  ///< Whether `sample` leaves anything out.
  u64 stall_nanoseconds;
  u32 chunks;
  u32 warp_slots;   ///< A power of two.
  u32 warp_mask;    ///< warp_slots - 1, which every hook needs.
  u32 queue_cells;  ///< A power of two.

  DVRPROF_DETAIL_HD Record* chunk(u32 id) const { return records + u64{id - 1} * chunk_records; }
};

}  // namespace dvrprof::detail
