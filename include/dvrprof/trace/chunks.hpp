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
/// Keeps the index of a record within 32 bits, which limits a pool to 64 GiB.
constexpr u32 max_chunks = overflow_chunk / chunk_records;

DVRPROF_DETAIL_HD constexpr bool is_chunk(u32 id) { return static_cast<int>(id) > 0; }

/// Two counts in one word: the records in a chunk, and the bursts that begin in it.
struct Fill {
  static constexpr u32 record_unit = 1U << 8;

  u32 bits;

  DVRPROF_DETAIL_HD static constexpr Fill make(u32 records, u32 bursts) {
    return {records * record_unit + bursts};
  }
  DVRPROF_DETAIL_HD constexpr u32 records() const { return bits / record_unit; }
  DVRPROF_DETAIL_HD constexpr u32 bursts() const { return bits % record_unit; }
};

struct ChunkHeader {
  Fill fill;
  u32 next;
};

/// The start of a warp's list of chunks.
struct alignas(16) WarpSlot {
  u64 key;    ///< WarpKey::bits.
  u32 first;  ///< The head of the list, or no_chunk if the slot is not in use.
};

/// A view of device memory. All zeros is an empty pool.
struct ChunkPool {
  Record* records;
  ChunkHeader* headers;  ///< Indexed by chunk id.
  WarpSlot* warps;
  u32 chunks;
  u32 warp_slots;

  DVRPROF_DETAIL_HD Record* chunk(u32 id) const { return records + u64{id - 1} * chunk_records; }
};

}  // namespace dvrprof::detail
