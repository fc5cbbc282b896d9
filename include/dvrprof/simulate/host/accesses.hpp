// One SM's records of a window, between the steps that unpack them and that queue their misses.
#pragma once

#include <vector>

#include "dvrprof/model/warp_clock.hpp"

namespace dvrprof::detail {

/// The arrays are apart so that each step reads only what it needs. A thread has one of these, and
/// reuses it for SM after SM while it is still in the processor's cache.
struct SmAccesses {
  static constexpr u32 no_set = ~0U;

  /// A record, or a pixel event.
  struct Entry {
    u64 sector;  ///< For a pixel event, the pixel.
    u32 lanes;
    u32 set;  ///< In L1, or no_set for an entry that does not look it up.
    u16 site, scope, allocation;
    Kind kind;
    bool starts_burst;
  };

  /// What only a record that goes to L2 needs.
  struct Detail {
    u32 burst;  ///< Its number in the warp's stream.
    u32 cell;
    Batch batch;
  };

  /// An L1Result, and whether the entry goes on to Sm::misses. One byte, for a quick scan.
  struct Status {
    static constexpr u8 forced = 128;

    u8 bits;

    static constexpr Status of(L1Result result) { return {static_cast<u8>(result)}; }
    /// Before the lookup. Stores go on to L2 even if they hit, and pixel events stay among the
    /// misses.
    static constexpr Status initial(Kind kind) {
      if (kind == Kind::pixel || is_store(kind)) return {forced};
      return of(uses_l1(kind) ? L1Result::hit : L1Result::bypassed);
    }
    constexpr bool goes_on() const { return bits != 0; }
    constexpr L1Result result() const { return static_cast<L1Result>(bits & ~forced); }
  };

  void clear(u64 window_rounds) {
    size = 0;
    round_sizes.assign(window_rounds, 0);
    segment_ends.clear();
  }

  /// For a burst more.
  __attribute__((noinline)) void make_room() {
    const std::size_t capacity = entries.size() * 3 / 2 + std::size_t{2} * max_burst_records;
    entries.resize(capacity);
    rounds.resize(capacity);
    statuses.resize(capacity);
    details.resize(capacity);
  }

  u32 size = 0;  ///< The elements in use, of each of the next four.
  std::vector<Entry> entries;
  std::vector<u16> rounds;  ///< Counted from the window's first.
  std::vector<Status> statuses;
  std::vector<Detail> details;

  std::vector<u32> round_sizes;   ///< How many entries each round has.
  std::vector<u32> segment_ends;  ///< For each segment, the index after its last entry.
};

}  // namespace dvrprof::detail
