// Steps 4 and 5 for an SM: queues its misses for L2, and counts them once L2 has answered.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "dvrprof/model/rules.hpp"
#include "dvrprof/simulate/host/accesses.hpp"
#include "dvrprof/simulate/host/state.hpp"
#include "dvrprof/simulate/host/tallies.hpp"

namespace dvrprof::detail {

class MissQueuer {
 public:
  explicit MissQueuer(const HostReplay& shared)
      : l2_(shared.l2), fetch_sectors_(shared.replay.l2_fetch_sectors()) {}

  /// Fills the SM's `misses`, `miss_ends` and `l2`. They are all that is kept of its accesses.
  void run(const SmAccesses& accesses, Sm& sm) {
    picked_.resize(accesses.entries.size());
    run_vectorised([&] { queue(accesses, pick(accesses, sm.miss_ends), sm); });
  }

 private:
  /// Lists the entries that go on, and returns their number. The loop has no branch to mispredict.
  u32 pick(const SmAccesses& accesses, std::vector<u32>& ends) {
    u32* const picked = picked_.data();
    const SmAccesses::Status* const statuses = accesses.statuses.data();
    u32 count = 0;
    u32 i = 0;
    ends.clear();
    for (const u32 end : accesses.segment_ends) {
      for (; i != end; ++i) {
        picked[count] = i;
        count += statuses[i].goes_on() ? 1 : 0;
      }
      ends.push_back(count);
    }
    return count;
  }

  void queue(const SmAccesses& accesses, u32 count, Sm& sm) const {
    const u32* const picked = picked_.data();
    const SmAccesses::Entry* const entries = accesses.entries.data();
    const CacheShape l2 = l2_;
    sm.misses.resize(count);
    sm.l2.clear();
    for (u32 k = 0; k < count; ++k) {
      __builtin_prefetch(&entries[picked[std::min(k + 12, count - 1)]]);
      const u32 index = picked[k];
      const SmAccesses::Entry& entry = entries[index];
      Miss& miss = sm.misses[k];
      miss.lanes = entry.lanes;
      miss.kind = entry.kind;
      if (entry.kind == Kind::pixel) {
        miss.pixel = static_cast<u32>(entry.sector);
        continue;
      }
      const L2Queue::Ticket ticket =
          sm.l2.ask(l2, line_of(entry.sector), fetched_by(accesses, index), accesses.rounds[index]);
      miss.lookup = ticket.index;
      miss.site = entry.site;
      miss.scope = entry.scope;
      miss.allocation = entry.allocation;
      miss.slice = ticket.slice;
      miss.own = bit_of(entry.sector) & all_sectors;
      miss.fetched = ticket.sectors & all_sectors;
      miss.l1 = accesses.statuses[index].result();
      miss.follows_in_line = !entry.starts_burst && accesses.statuses[index - 1].goes_on() &&
                             line_of(entries[index - 1].sector) == line_of(entry.sector);
      miss.batch = accesses.details[index].batch;
      miss.burst = accesses.details[index].burst;
      miss.cell = accesses.details[index].cell;
    }
  }

  u32 fetched_by(const SmAccesses& accesses, u32 index) const {
    const SmAccesses::Entry* const entries = accesses.entries.data();
    Fetch fetch(entries[index].kind, entries[index].sector, fetch_sectors_);
    for (u32 i = index + 1; fetch.has_extra() && i != accesses.size && !entries[i].starts_burst;
         ++i)
      fetch.leave_to(entries[i].sector);
    return fetch.sectors();
  }

  CacheShape l2_;
  u32 fetch_sectors_;
  std::vector<u32> picked_;
};

inline void add_miss(const Miss& miss, const L2Queue& l2, HostReplay& shared, WarpReplay& warp,
                     Tallies& tallies) {
  Outcome outcome{{}, miss.l1, 0, miss.own, 0, miss.fetched, miss.allocation};
  l2.answer({miss.lookup, miss.slice, miss.fetched}, outcome);
  Tallies::OfAccess& tally = tallies.of(miss.site, miss.allocation, miss.scope);
  const u64 before = warp.serial_ticks;
  warp.miss_clock.add_miss(miss.kind, outcome, miss.follows_in_line, miss.batch,
                           shared.replay.speeds.delays, AddDemand{tally.demand, warp.serial_ticks});
  if (warp.watched != nullptr)
    warp.watched->push_back(
        {miss.burst, miss.lanes, outcome, static_cast<u32>(warp.serial_ticks - before)});
  if (!is_load(miss.kind)) return;

  tallies.uses.add_miss(miss.cell, outcome.dram_sectors());
  MissSums& sums = warp.missed;
  const Amounts<Per::miss> amounts = count_miss(outcome);
  tally.counts.add(AccessClass::loads, amounts, PlainAdd{});
  sums.pixels.update_leaders();
  if (const u32 leaders = sums.pixels.leaders_of(miss.lanes))
    sums.misses.open(miss.allocation, 1, sums.pixels).add(leaders, amounts);
}

/// After L2 has answered. It also frees the warps whose streams have ended.
inline void count_misses(const Sm& sm, HostReplay& shared, Tallies& tallies) {
  const Miss* miss = sm.misses.data();
  for (u32 i = 0; i < sm.segment_count; ++i) {
    std::unique_ptr<WarpReplay>& warp = shared.warps[sm.segments[i].warp];
    MissSums& sums = warp->missed;
    run_vectorised([&] {
      for (const Miss* const end = sm.misses.data() + sm.miss_ends[i]; miss != end; ++miss) {
        if (miss->kind == Kind::pixel) {
          sums.pixels.bind(miss->lanes, miss->pixel, [&] { sums.flush(); });
        } else {
          add_miss(*miss, sm.l2, shared, *warp, tallies);
        }
      }
    });
    if (!sm.segments[i].last) continue;
    warp->unpacked.flush();
    sums.flush();
    shared.serial_ticks[sm.segments[i].warp] = warp->serial_ticks;
    warp.reset();
  }
}

}  // namespace dvrprof::detail
