// The recorder's fast path, which is inlined into the kernel: a warp moves its cursor on, and
// writes an entry where the cursor was.
//
// The cursor is in memory, since two branches of a warp would start from one value in a register.
// All active lanes load it and store it back, with no atomic. That is safe only if the warp cannot
// switch to another branch in between, which the emulator does not show.
// tests/builds/machine_code_test.py checks that no YIELD, call or branch lies there, and each frame
// checks its trace against count_lanes().
//
// The PTX here takes generic pointers for global addresses, since the two are equal.
#pragma once

#include "dvrprof/record/cuda/tables.cuh"

namespace dvrprof::detail {

#ifdef __CUDA_ARCH__

/// The failure results of advance(): the extent is full, or one of its Checks failed.
constexpr u32 no_room = ~0U - 1, failed_check = ~0U;

// The PTX of advance(). These macros use its variables. The two checks clear `ok` if they fail.
#define DVRPROF_DETAIL_CHECK_OWNER    \
  "ld.global.v2.b64 {x, y}, [own];\n" \
  "setp.eq.and.u64 ok, x, %8, ok; setp.eq.and.u64 ok, y, %9, ok;\n"
#define DVRPROF_DETAIL_CHECK_SITE                           \
  "mad.wide.u32 x, %10, 32, %11; ld.global.u64 x, [x+8];\n" \
  "setp.eq.and.u64 ok, x, %12, ok;\n"
#define DVRPROF_DETAIL_ADVANCE(checks)                                                      \
  asm volatile(                                                                             \
      "{ .reg .pred ok; .reg .b32 at, end, next; .reg .b64 own, x, y;\n"                    \
      "setp.ne.u32 ok, %7, 0; mad.wide.u32 own, %1, 32, %4;\n" checks                       \
      "mad.lo.u32 at, %2, %5, %1; mad.wide.u32 x, at, 32, %4;\n"                            \
      "selp.b32 %0, -2, -1, ok;\n"                                                          \
      "ld.global.L1::evict_last.v2.u32 {at, end}, [x+16];\n"                                \
      "add.u32 next, at, %3; setp.le.and.u32 ok, next, end, ok; selp.b64 x, own, %6, ok;\n" \
      "st.global.L1::evict_last.u32 [x+16], next;\n"                                        \
      "selp.b32 %0, at, %0, ok; }"                                                          \
      : "=&r"(first)                                                                        \
      : "r"(cursor), "r"(lanes), "r"(units), "l"(ring.cursors), "r"(ring.zero),             \
        "l"(ring.counters), "r"(is_narrow), "l"(key), "l"(u64{ring.epoch}), "r"(site_id),   \
        "l"(ring.sites), "l"(site)                                                          \
      : "memory")
static_assert(no_room == -2U && failed_check == -1U);
static_assert(sizeof(Cursor) == 32 && offsetof(Cursor, epoch) == 8 && offsetof(Cursor, at) == 16 &&
              offsetof(Cursor, end) == 20 && sizeof(SiteSlot) == 32 &&
              offsetof(SiteSlot, unsealed_key) == 8 && offsetof(RingCounters, discarded) == 0);

/// What advance() verifies, in addition to there being room in the extent.
enum class Checks : u8 {
  none,
  owner,           ///< The cursor is that of the warp with `key`, in this epoch.
  owner_and_site,  ///< Also, `site_id` is that of the site with the key `site`.
};

/// Moves a cursor on by `units`, and returns the unit that it was at. `lanes` is the active mask. A
/// wide entry, for which `is_narrow` is 0, counts as a failed check.
///
/// The load's address depends on `lanes`, so ptxas can neither move the load above a YIELD at the
/// head of the kernel's loop, nor reuse what this lane stored last. A store that must not happen
/// goes to RingCounters::discarded, since a predicate may become a branch. evict_last keeps the
/// cursor in L1, and lets the test find the load and the store.
template <Checks checks = Checks::none>
static __device__ __forceinline__ u32 advance(u32 cursor, u32 lanes, u32 units, u32 is_narrow = 1,
                                              u64 key = 0, u32 site_id = 0, u64 site = 0) {
  const Ring& ring = unit_ring;
  u32 first = 0;
  if constexpr (checks == Checks::none) {
    DVRPROF_DETAIL_ADVANCE("");
  } else if constexpr (checks == Checks::owner) {
    DVRPROF_DETAIL_ADVANCE(DVRPROF_DETAIL_CHECK_OWNER);
  } else {
    DVRPROF_DETAIL_ADVANCE(DVRPROF_DETAIL_CHECK_OWNER DVRPROF_DETAIL_CHECK_SITE);
  }
  return first;
}
#undef DVRPROF_DETAIL_CHECK_OWNER
#undef DVRPROF_DETAIL_CHECK_SITE
#undef DVRPROF_DETAIL_ADVANCE

/// The number of the active lanes that are below this one.
static __device__ __forceinline__ u32 rank_in(u32 lanes) {
  return count_bits(lanes & lanes_below());
}

/// Adds an entry's active lanes to RingCounters::lanes. `spread` picks the sum, to ease contention.
static __device__ __forceinline__ void count_lanes(u32 lanes, u32 rank, u32 spread) {
  asm volatile(
      "{ .reg .pred leads; .reg .b64 sum; mad.wide.u32 sum, %1, 8, %2;\n"
      "setp.eq.u32 leads, %0, 0; @leads red.global.add.u64 [sum+%4], %3; }"
      :
      : "r"(rank), "r"(spread % RingCounters::lane_sums), "l"(unit_ring.counters),
        "l"(u64{count_bits(lanes)}), "n"(offsetof(RingCounters, lanes)));
}

// For Turing, ptxas puts a YIELD into every loop that has a vote, unless the vote is in a function
// that ends in __syncwarp(). So each vote of the fast path is a DVRPROF_DETAIL_VOTE function that
// returns through end_vote().
#if __CUDA_ARCH__ < 800
#define DVRPROF_DETAIL_VOTE [[maybe_unused]] static __device__ __noinline__
#else
#define DVRPROF_DETAIL_VOTE static __device__ __forceinline__
#endif
static __device__ __forceinline__ u32 end_vote(u32 lanes, u32 result) {
  if (__CUDA_ARCH__ < 800) __syncwarp(lanes);
  return result;
}

/// Returns `lanes` if `word` is equal in all of them, and otherwise 0.
DVRPROF_DETAIL_VOTE u32 lanes_matching(u32 lanes, u32 word) {
  int is_same = 0;
  return end_vote(lanes, __match_all_sync(lanes, word, &is_same));
}

/// Stores `count` words at `base + index * stride + offset`, all in bytes, without taking a line of
/// L1 from the kernel.
template <u32 count, u32 stride, u32 offset>
static __device__ __forceinline__ void store_words(const void* base, u32 index, u32 a, u32 b = 0,
                                                   u32 c = 0, u32 d = 0) {
#define DVRPROF_DETAIL_STORE_WORDS(type, words, ...)            \
  asm volatile(                                                 \
      "{ .reg .b64 to; mad.wide.u32 to, %1, %2, %0;\n"          \
      "st.global.L1::no_allocate" type " [to+%3], " words "; }" \
      :                                                         \
      : "l"(base), "r"(index), "n"(stride), "n"(offset), __VA_ARGS__)
  if constexpr (count == 1) DVRPROF_DETAIL_STORE_WORDS(".u32", "%4", "r"(a));
  if constexpr (count == 2) DVRPROF_DETAIL_STORE_WORDS(".v2.u32", "{%4, %5}", "r"(a), "r"(b));
  if constexpr (count == 4)
    DVRPROF_DETAIL_STORE_WORDS(".v4.u32", "{%4, %5, %6, %7}", "r"(a), "r"(b), "r"(c), "r"(d));
#undef DVRPROF_DETAIL_STORE_WORDS
}

/// Writes an entry as decode/entry.hpp lays it out, at `units + first`. `rows` are this lane's
/// `count` values. Padding words get `lanes`, which is already in a register.
template <u32 count, bool is_probe, class Row>
static __device__ __forceinline__ void write_entry(EntryUnit* units, u32 first, u32 descriptor,
                                                   u32 lanes, u32 rank, bool is_wide,
                                                   const Row* rows) {
  constexpr EntryLayout layout{count, 0, false, is_probe && count > 2};
  constexpr u32 words = layout.lane_words();
  const auto low = [&](u32 row) { return row + 1 <= count ? static_cast<u32>(rows[row]) : lanes; };
  const auto high = [&](u32 row) {
    return row + 1 <= count && sizeof(Row) == 8 ? high_word(rows[row]) : lanes;
  };
  // Every lane stores the same header, which avoids a branch to pick one lane.
  store_words<4, 16, 0>(units, first, descriptor, lanes, high(0), high(1));
  if constexpr (layout.has_four_high_words)
    store_words<4, 16, 16>(units, first, high(2), high(3), lanes, lanes);
  if constexpr (count != 0) {
    constexpr u32 offset = 4 * layout.low_words();
    if constexpr (words == 4) {
      store_words<4, 16, offset>(units, first + rank, low(0), low(1), low(2), low(3));
    } else {
      store_words<words, 4 * words, offset>(units + first, rank, low(0), low(1));
    }
    if (is_wide) {
      store_words<words, 4 * words, offset>(units + first, count_bits(lanes) + rank, high(0),
                                            high(1), high(2), high(3));
    }
  }
}

/// The units of an entry that is not wide.
template <u32 count, bool is_probe>
static __device__ __forceinline__ u32 narrow_units(u32 lanes) {
  return EntryLayout{count, count_bits(lanes), false, is_probe && count > 2}.units();
}

/// Writes an entry that is not wide to the ring at unit `first`, which advance() returned, and
/// counts its lanes.
template <bool is_probe, class... Rows>
static __device__ __forceinline__ void write_quickly(u32 first, u32 cursor, u32 descriptor,
                                                     u32 lanes, Rows... rows) {
  const std::common_type_t<u32, Rows...> values[] = {rows..., 0};
  const u32 rank = rank_in(lanes);
  write_entry<sizeof...(Rows), is_probe>(unit_ring.units(), first, descriptor, lanes, rank, false,
                                         values);
  count_lanes(lanes, rank, cursor);
}

#endif  // __CUDA_ARCH__

}  // namespace dvrprof::detail
