// The sectored, set-associative LRU cache that both simulators use for L1 and L2.
#pragma once

#include "dvrprof/model/address_map.hpp"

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

/// Brings the `wanted` sectors of a line in at once, and returns those that were missing.
DVRPROF_DETAIL_HD inline u8 look_up(Way* set, u32 ways, u64 line, Way wanted) {
  promote(set, ways, line);
  const Way missing = wanted & ~set[0];
  set[0] |= wanted;
  return static_cast<u8>(missing);
}

/// Several equal caches: the L1 of each SM, or the partitions of L2.
struct CacheShape {
  u32 units;
  u32 sets;  ///< Of one unit.
  u32 ways;
  u64 reciprocal;  ///< 2^63 / sets, rounded up.
  u64 strides;     ///< Eight bytes: the first primes from 37 on that do not divide `sets`.

  /// There must be fewer than 2^24 sets.
  static constexpr CacheShape make(u32 units, u64 unit_bytes, u32 ways) {
    const auto sets = static_cast<u32>((unit_bytes >> line_shift) / ways);
    u64 strides = 0;
    u32 found = 0;
    for (const u64 prime : {37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83}) {
      if (sets % prime != 0 && found < 8) strides |= prime << 8 * found++;
    }
    return {units, sets, ways, divide_up(1ULL << 63, sets), strides};
  }

  DVRPROF_DETAIL_HD constexpr u32 all_sets() const { return units * sets; }
  constexpr u64 all_ways() const { return u64{all_sets()} * ways; }

  /// The set of a sector within a unit. From the start of a tag, each run of `sets` lines covers
  /// every set once, in an order of its own: dense data then fills the cache before it conflicts,
  /// as on the hardware, while strides do not pile up in one set.
  DVRPROF_DETAIL_HD u32 set_of(u64 sector) const {
    const u64 within = line_of(sector) % (1ULL << (tag_region_shift - line_shift));
    const u64 run = runs_in(within);
    const u64 hash = mix(line_of(sector) - within + run);
    const u64 scattered = (within - run * sets) * (strides >> 8 * (run % 8) & 255) + (hash >> 32);
    return static_cast<u32>(scattered - runs_in(scattered) * sets);
  }

  /// lines / sets, without a division. It is exact below 2^39.
  DVRPROF_DETAIL_HD u64 runs_in(u64 lines) const {
#ifdef __CUDA_ARCH__
    return __umul64hi(2 * lines, reciprocal);
#else
    return static_cast<u64>(static_cast<__uint128_t>(2 * lines) * reciprocal >> 64);
#endif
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

/// What became of one record. Sectors are bits within the line.
struct alignas(8) Outcome {
  /// By Level: the sectors that it lacked, or all four if it was not asked. Each has a byte of its
  /// own, so that threads can fill them in independently.
  u8 missing[3];
  u8 own;      ///< The record's sector.
  u8 fetched;  ///< What it asks of L2.
  u8 near;     ///< The L2 partition of its SM.
  u16 allocation;

  DVRPROF_DETAIL_HD static constexpr Outcome before_lookups(u64 sector, u32 allocation, u32 near) {
    const auto own = static_cast<u8>(bit_of(sector));
    return {{sector_bits, sector_bits, sector_bits},
            own,
            own,
            static_cast<u8>(near),
            static_cast<u16>(allocation)};
  }

  DVRPROF_DETAIL_HD constexpr bool l1_hit() const { return missing[in_l1] == 0; }
  DVRPROF_DETAIL_HD constexpr bool l2_hit() const { return (missing[in_near_l2] & own) == 0; }
  DVRPROF_DETAIL_HD constexpr u32 dram_sectors() const {
    constexpr u64 bits_in_nibble = 0x4332322132212110;
    return l1_hit() ? 0 : bits_in_nibble >> 4 * (missing[in_near_l2] & missing[in_home_l2]) & 7;
  }
};

DVRPROF_DETAIL_HD constexpr bool uses_l1(Kind kind) {
  return kind != Kind::uncached_load && kind != Kind::atomic;
}

DVRPROF_DETAIL_HD constexpr bool is_store(Kind kind) {
  return kind == Kind::store || kind == Kind::local_store;
}

/// L1 is write-through, so L2 sees every store, and whatever else did not hit.
DVRPROF_DETAIL_HD constexpr bool reaches_l2(Kind kind, bool l1_hit) {
  return !l1_hit || is_store(kind);
}

/// The sectors that L2 brings in for a record, if it fetches aligned groups of `fetch_sectors`.
/// Those that its burst is about to ask for are left to their own records, since on hardware they
/// miss too. A store fetches nothing. `end` lies at or after the burst's end.
DVRPROF_DETAIL_HD inline u8 sectors_to_fetch(const Record* record, const Record* end,
                                             u32 fetch_sectors) {
  const u64 sector = record->payload >> sector_shift;
  Way group = bit_of(sector);
  if (fetch_sectors == 1 || is_store(record->kind())) return static_cast<u8>(group);
  group = ((Way{1} << fetch_sectors) - 1) << (sector & 3 & ~(fetch_sectors - 1));
  for (++record; record != end && record->continues_burst(); ++record) {
    const u64 later = record->payload >> sector_shift;
    if (line_of(later) == line_of(sector)) group &= ~bit_of(later);
  }
  return static_cast<u8>(group | bit_of(sector));
}

}  // namespace dvrprof::detail
