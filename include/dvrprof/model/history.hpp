// The history of evictions: for each SM and sector, the allocation whose access last pushed the
// sector out of L1. It tells a miss after an eviction from a first use, and names the evictor.
#pragma once

#include <algorithm>

#include "dvrprof/model/cache.hpp"

namespace dvrprof::detail {

/// The allocation whose access evicted a sector. `code` is its index plus 1, or 0 for none.
struct Evictor {
  u16 code;

  DVRPROF_DETAIL_HD static constexpr Evictor of(u32 allocation) {
    return {static_cast<u16>(allocation + 1)};
  }
  DVRPROF_DETAIL_HD constexpr bool exists() const { return code != 0; }
  DVRPROF_DETAIL_HD constexpr u32 allocation() const { return code - 1U; }
};

/// An entry of the history's hash table, for 16 neighbouring sectors of one SM.
struct HistorySlot {
  static constexpr u32 sectors = 16;

  u64 key;  ///< 0 while the slot is free.
  Evictor evictors[sectors];

  DVRPROF_DETAIL_HD static constexpr u64 key_of(u32 sm, u64 sector) {
    return sector / sectors << 10 | sm;
  }
  DVRPROF_DETAIL_HD static constexpr u32 index_of(u64 sector) { return sector % sectors; }
};

/// The most entries that all SMs together may need in one launch. With more, the history is lost,
/// and the causes of the frame's misses are unknown. It is a limit on entries, not on either
/// simulator's memory, so that both lose the history in the same frames.
constexpr u32 max_history_entries(u64 history_bytes) {
  constexpr u64 bytes_each = sizeof(HistorySlot) * 3 / 2;  // a table is two thirds full at most
  return static_cast<u32>(std::min<u64>(history_bytes / bytes_each, 1U << 27));
}

}  // namespace dvrprof::detail
