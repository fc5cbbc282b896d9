// Steps 2 and 3 for an SM: looks its records up in L1 in the order of rounds, and finds the misses
// that are due to an eviction.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "dvrprof/simulate/host/accesses.hpp"
#include "dvrprof/simulate/host/state.hpp"
#include "dvrprof/simulate/host/tallies.hpp"

namespace dvrprof::detail {

struct L1Miss {
  u64 sector;
  LineSectors victim;
  u32 entry;  ///< Its index in SmAccesses.
  u16 allocation;
  bool is_load;
};

class L1Replay {
 public:
  /// Sets the status of each entry that misses, and counts the loads in Tallies::reaches. Returns
  /// the misses in time order. They are valid until the next call.
  const std::vector<L1Miss>& run(SmAccesses& accesses, const CacheShape& shape, Sm& sm,
                                 Tallies& tallies) {
    sm.l1.resize(std::max<u64>(sm.l1.size(), u64{shape.sets} * shape.depth));
    order_.resize(accesses.entries.size());
    run_vectorised([&] {
      sort_by_round(accesses, shape);
      look_up(accesses, shape, sm, tallies.reaches.data());
    });
    return misses_;
  }

 private:
  /// A stable counting sort. Hashing each entry's set here is nearly free, since the processor
  /// would otherwise wait for the counters.
  void sort_by_round(SmAccesses& accesses, const CacheShape l1) {
    u32* const offsets = accesses.round_sizes.data();
    std::exclusive_scan(offsets, offsets + accesses.round_sizes.size(), offsets, 0U);
    const u16* const rounds = accesses.rounds.data();
    SmAccesses::Entry* const entries = accesses.entries.data();
    u32* const order = order_.data();
    for (u32 i = 0, size = accesses.size; i < size; ++i) {
      order[offsets[rounds[i]]++] = i;
      entries[i].set |= l1.set_of(entries[i].sector);
    }
  }

  void look_up(SmAccesses& accesses, const CacheShape l1, Sm& sm, u64* reaches) {
    Way* const sets = sm.l1.data();
    const SmAccesses::Entry* const entries = accesses.entries.data();
    misses_.clear();
    for (const u32 *at = order_.data(), *const end = at + accesses.size; at != end; ++at) {
      if (end - at > 32) {
        __builtin_prefetch(&entries[at[32]]);
        __builtin_prefetch(sets + std::size_t{entries[at[12]].set} * l1.depth);
      }
      const SmAccesses::Entry& entry = entries[*at];
      if (entry.set == SmAccesses::no_set) continue;
      Way* const set = sets + std::size_t{entry.set} * l1.depth;
      if (set->line == 0) sm.used_sets.push_back(u32{entry.set});
      const L1Lookup found = look_up_l1(set, l1.ways, l1.depth, entry.sector);
      reaches[reach_index(entry.allocation, l1.depth, found.reach)] += is_load(entry.kind) ? 1 : 0;
      if (found.result == L1Result::hit) continue;
      accesses.statuses[*at] = SmAccesses::Status::of(found.result);
      L1Miss& miss = misses_.emplace_back();
      miss.sector = entry.sector;
      miss.victim = found.victim;
      miss.entry = *at;
      miss.allocation = entry.allocation;
      miss.is_load = is_load(entry.kind);
    }
  }

  std::vector<u32> order_;  ///< The indices of the entries, sorted by round.
  std::vector<L1Miss> misses_;
};

/// It is a pass of its own so that it can prefetch the history's slots.
inline void explain_misses(const std::vector<L1Miss>& misses, EvictionHistory& history,
                           HistorySize& size, SmAccesses& accesses, Tallies& tallies) {
  if (size.is_exceeded()) return;
  const std::size_t entries_before = history.entries();
  for (std::size_t i = 0; i < misses.size(); ++i) {
    const L1Miss& ahead = misses[std::min(i + 8, misses.size() - 1)];
    history.prefetch(ahead.sector);
    history.prefetch(ahead.victim.first_sector());

    const L1Miss& miss = misses[i];
    const Evictor evictor = miss.is_load ? history.evictor(miss.sector) : Evictor{};
    if (evictor.exists()) {
      accesses.statuses[miss.entry] = SmAccesses::Status::of(L1Result::evicted);
      tallies.add_eviction(miss.allocation, evictor.allocation());
    }
    if (miss.victim.exists()) history.note(miss.victim, Evictor::of(miss.allocation));
  }
  size.entries += history.entries() - entries_before;
}

}  // namespace dvrprof::detail
