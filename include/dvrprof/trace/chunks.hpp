// A trace in device memory: a pool of fixed-size chunks, and a linked list of them for each warp.
#pragma once

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

constexpr u32 chunk_records = 128;
constexpr u64 chunk_bytes = chunk_records * sizeof(Record);

/// Chunk ids start at 1.
constexpr u32 no_chunk = 0;
/// In place of a next chunk: the rest of the warp's stream has gone to the host.
constexpr u32 overflow_chunk = 0xffffffffU;
/// So a pool has at most 64 GiB.
constexpr u32 max_chunks = overflow_chunk / chunk_records;

DVRPROF_DETAIL_HD constexpr bool is_chunk(u32 id) { return static_cast<int>(id) > 0; }

/// Three counters in one word, so that one atomic can change them all and one load can read them:
/// a chunk's bursts, its records, and the branches of its warp that are claiming room in it.
struct Fill {
  static constexpr u32 record_unit = 1U << 8;
  static constexpr u32 claimant_unit = 1U << 17;

  u32 bits;

  DVRPROF_DETAIL_HD static constexpr Fill make(u32 records, u32 bursts) {
    return {records * record_unit + bursts};
  }
  DVRPROF_DETAIL_HD constexpr u32 records() const { return bits % claimant_unit / record_unit; }
  DVRPROF_DETAIL_HD constexpr u32 bursts() const { return bits % record_unit; }
};

struct ChunkHeader {
  Fill fill;
  u32 next;
  u32 position;  ///< In its warp's list, from 1.
};

/// An entry of the hash table that finds a warp's list.
struct alignas(16) WarpSlot {
  u64 key;      ///< WarpKey::bits, or 0 while the slot is free.
  u32 first;    ///< The head of the list.
  u32 current;  ///< A shortcut into the list, for the recorder. It may lag behind.
};

/// A view of device memory. All zeros is an empty pool.
struct ChunkPool {
  Record* records;
  ChunkHeader* headers;  ///< Indexed by chunk id.
  WarpSlot* warps;
  u32 chunks;
  u32 warp_slots;  ///< A power of two.

  DVRPROF_DETAIL_HD Record* chunk(u32 id) const { return records + u64{id - 1} * chunk_records; }
};

}  // namespace dvrprof::detail
