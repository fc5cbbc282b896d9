// The sectored, set-associative LRU cache that both simulators use for L1 and L2.
#pragma once

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// One cached line: its number above `way_shift`, a valid bit for each sector below. 0 is an empty
/// way; AddressMap sees to it that no line has the number 0. A set is kept most recent first.
using Way = u64;
constexpr u32 way_shift = 5;
constexpr Way sector_bits = 15;
constexpr Way spare_bit = 16;  ///< Kept with the line, and cleared when the line is brought in.

DVRPROF_DETAIL_HD constexpr u64 line_of(u64 sector) {
  return sector >> (line_shift - sector_shift);
}
DVRPROF_DETAIL_HD constexpr Way bit_of(u64 sector) { return Way{1} << (sector & 3); }

/// Makes `line` the most recent of its set, set[0]. A line that was absent evicts the least recent
/// and has no valid sector. Returns whether it was present.
DVRPROF_DETAIL_HD inline bool promote(Way* set, u32 ways, u64 line) {
  Way carried = set[0];
  for (u32 way = 1; way < ways && carried >> way_shift != line; ++way) {
    const Way next = set[way];
    set[way] = carried;
    carried = next;
  }
  const bool present = carried >> way_shift == line;
  set[0] = present ? carried : line << way_shift;
  return present;
}

/// Looks a sector up and fills it at once. Returns whether it hit.
DVRPROF_DETAIL_HD inline bool look_up(Way* set, u32 ways, u64 sector) {
  promote(set, ways, line_of(sector));
  const bool hit = (set[0] & bit_of(sector)) != 0;
  set[0] |= bit_of(sector);
  return hit;
}

/// Several equal caches: the L1 of each SM, or the partitions of L2.
struct CacheShape {
  u32 units;
  u32 sets;  ///< Of one unit.
  u32 ways;

  static constexpr CacheShape make(u32 units, u64 unit_bytes, u32 ways) {
    return {units, static_cast<u32>((unit_bytes >> line_shift) / ways), ways};
  }

  DVRPROF_DETAIL_HD constexpr u32 all_sets() const { return units * sets; }
  constexpr u64 all_ways() const { return u64{all_sets()} * ways; }

  /// The set of a sector within a unit. Each aligned run of `sets` lines covers every set once,
  /// rotated by a hash: dense data then fills the cache before it conflicts, as on the hardware,
  /// while strides do not pile up in one set.
  DVRPROF_DETAIL_HD constexpr u32 set_of(u64 sector) const {
    const u64 run = line_of(sector) / sets;
    const auto offset = static_cast<u32>(line_of(sector) - run * sets);
    const u32 set = offset + static_cast<u32>((mix(run) >> 32) * sets >> 32);
    return set < sets ? set : set - sets;
  }
};

/// An SM asks the L2 partition that it is wired to.
DVRPROF_DETAIL_HD constexpr u32 near_partition(u32 sm, u32 partitions) {
  return sm & (partitions - 1);
}

/// Each address has a home partition, which changes every 4 KiB.
DVRPROF_DETAIL_HD constexpr u32 home_partition(u64 sector, u32 partitions) {
  return static_cast<u32>(sector >> (12 - sector_shift)) & (partitions - 1);
}

/// The lookups that one record can cause.
enum Level : u8 { in_l1, in_near_l2, in_home_l2 };

/// What became of one record. Each level has a byte of its own, so that threads can fill them in
/// independently. A level that was not asked counts as a miss.
struct alignas(8) Outcome {
  u8 hit[3];
  u32 allocation;

  DVRPROF_DETAIL_HD constexpr bool l1_hit() const { return hit[in_l1] != 0; }
  DVRPROF_DETAIL_HD constexpr bool l2_hit() const { return hit[in_near_l2] != 0; }
  DVRPROF_DETAIL_HD constexpr bool reads_dram() const {
    return (hit[in_l1] | hit[in_near_l2] | hit[in_home_l2]) == 0;
  }
};

/// L1 is write-through, so L2 sees every store, and the loads that missed.
DVRPROF_DETAIL_HD constexpr bool reaches_l2(Kind kind, bool l1_hit) {
  return kind == Kind::store || (kind == Kind::load && !l1_hit);
}

}  // namespace dvrprof::detail
