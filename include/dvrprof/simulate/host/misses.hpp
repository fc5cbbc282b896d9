// Steps 3 to 5 for an SM: finds the misses that are due to an eviction, queues all for L2, and
// counts them once L2 has answered.
#pragma once

#include <algorithm>
#include <memory>

#include "dvrprof/model/rules.hpp"
#include "dvrprof/simulate/host/accesses.hpp"
#include "dvrprof/simulate/host/state.hpp"
#include "dvrprof/simulate/host/tallies.hpp"

namespace dvrprof::detail {

__attribute__((noinline)) inline u32 fetched_by(const SmAccesses::Entry* entry,
                                                SmAccesses& accesses, u32 fetch_sectors) {
  const Run& run = accesses.runs[entry->route.run()];
  const SmAccesses::Entry* const end = accesses.entries_of(run).end();
  Fetch fetch(run.source.kind, entry->sector, fetch_sectors);
  while (fetch.has_extra() && ++entry != end &&
         accesses.runs[entry->route.run()].is_in_burst_of(run))
    fetch.leave_to(entry->sector);
  return fetch.sectors();
}

/// Adds to the SM's `missed_runs`, `misses` and `l2`. They are all that is kept of its accesses.
class MissQueuer {
 public:
  MissQueuer(HostReplay& shared, SmAccesses& accesses, Sm& sm, Tallies& tallies)
      : shared_(shared),
        accesses_(accesses),
        sm_(sm),
        tallies_(tallies),
        fetch_sectors_(shared.replay.l2_fetch_sectors()),
        has_history_(!shared.history_size.is_exceeded()) {}

  void queue(const Scratch<L1Miss>& misses) {
    const std::size_t entries_before = sm_.history.entries();
    run_vectorised([&] {
      Miss* out = sm_.misses.room_for(misses.size());
      sm_.misses.end_at(out + misses.size());
      for (const L1Miss *first = misses.begin(), *const end = misses.end(); first != end;) {
        const Run& run = accesses_.runs[first->entry->route.run()];
        const L1Miss* const next = run.source.kind == Kind::pixel ? queue_events(first, end, out)
                                                                  : queue_run(run, first, end, out);
        out->follows_in_line = first != misses.begin() && follows_in_line(*first, first[-1]);
        (sm_.missed_runs.add() = run).misses = static_cast<u32>(next - first);
        out += next - first;
        first = next;
      }
    });
    shared_.history_size.entries += sm_.history.entries() - entries_before;
  }

 private:
  /// For the first miss of a run. One line may lie in two ranges of addresses.
  bool follows_in_line(const L1Miss& miss, const L1Miss& before) const {
    return line_of(miss.entry->sector) == line_of(before.entry->sector) &&
           miss.entry == before.entry + 1 &&
           accesses_.runs[miss.entry->route.run()].is_in_burst_of(
               accesses_.runs[before.entry->route.run()]);
  }

  /// These two take the misses of one run, and return the next.
  static const L1Miss* queue_events(const L1Miss* miss, const L1Miss* end, Miss* out) {
    for (const u32 run = miss->entry->route.run(); miss != end && miss->entry->route.run() == run;
         ++miss)
      *out++ = {miss->entry->lanes, miss->entry->cell, {}, 0, {}, false};
    return miss;
  }

  const L1Miss* queue_run(const Run& run, const L1Miss* miss, const L1Miss* end, Miss* out) {
    const Route route = miss->entry->route;
    const bool has_evictors = has_history_ && !route.skips_l1() && !route.stores();
    Tallies::Evictions& evictions = tallies_.evictions_of(run.source.allocation);
    EvictionHistory& history = sm_.history;
    do {
      // Misses that follow each other in a line share their lookups, since nothing can happen to
      // the line between them. Only the first can have a victim.
      if (end - miss > 16) {
        history.prefetch(miss[16].entry->sector);
        history.prefetch(miss[16].victim.first_sector());
      }
      prefetch_ahead_of(out);
      const u64 line = line_of(miss->entry->sector);
      const auto evictors = has_evictors ? history.evictors(line) : EvictionHistory::LineEvictors{};
      if (has_history_ && miss->victim.exists())
        history.note(miss->victim, Evictor::of(run.source.allocation));
      L2Queue::Request request = sm_.l2.ask(shared_.l2, line, run.round);
      const SmAccesses::Entry* follower = nullptr;
      do {
        const SmAccesses::Entry* const entry = miss->entry;
        const Evictor evictor = evictors.of(entry->sector, shared_.history_layout);
        evictions.add(evictor);
        const u32 own = bit_of(entry->sector);
        out->lanes = entry->lanes;
        out->cell = entry->cell;
        request.add(fetch_sectors_ == 1 ? own : fetched_by(entry, accesses_, fetch_sectors_),
                    out->ticket);
        out->own = static_cast<u8>(own);
        out->l1 = evictor.exists() ? L1Result::evicted : miss->result;
        out++->follows_in_line = entry == follower;
        follower = entry + 1;
        if (++miss == end || miss->entry->route.run() != route.run()) return miss;
      } while (line_of(miss->entry->sector) == line && !miss->victim.exists());
    } while (true);
  }

  HostReplay& shared_;
  SmAccesses& accesses_;
  Sm& sm_;
  Tallies& tallies_;
  u32 fetch_sectors_;
  bool has_history_;
};

inline Outcome outcome_of(const Miss& miss, const Run& run, const L2Queue& l2) {
  Outcome outcome{{}, miss.l1, 0, miss.own, 0, miss.ticket.sectors, run.source.allocation};
  l2.answer(miss.ticket, outcome);
  return outcome;
}

/// Call it before count_run(). `miss` is the run's first.
__attribute__((noinline)) inline void watch_run(const Run& run, const Miss* miss, const L2Queue& l2,
                                                const Delays& delays, const WarpReplay& warp) {
  MissClock clock = warp.miss_clock;
  for (const Miss* const end = miss + run.misses; miss != end; ++miss) {
    const Outcome outcome = outcome_of(*miss, run, l2);
    DemandTally demand{};
    u64 ticks = 0;
    clock.add_miss(run.source.kind, outcome, miss->follows_in_line, run.batch, delays,
                   AddDemand{demand, ticks});
    warp.watched->push_back({run.burst, miss->lanes, outcome, static_cast<u32>(ticks)});
  }
}

/// `kind` is the run's, and `miss` is its first.
inline void count_run(const Run& run, Kind kind, const Miss* miss, const L2Queue& l2,
                      const Delays& delays, WarpReplay& warp, Tallies& tallies) {
  Tallies::OfAccess& tally = tallies.of(run.source.site, run.source.allocation, run.source.scope);
  warp.pixels.update_leaders();
  auto* const sums =
      is_load(kind) ? &warp.misses.open(run.source.allocation, run.misses, warp.pixels) : nullptr;
  Amounts<Per::miss> total{};
  for (const Miss* const end = miss + run.misses; miss != end; ++miss) {
    const Outcome outcome = outcome_of(*miss, run, l2);
    warp.miss_clock.add_miss(kind, outcome, miss->follows_in_line, run.batch, delays,
                             AddDemand{tally.demand, warp.serial_ticks});
    if (!is_load(kind)) continue;
    const Amounts<Per::miss> amounts = count_miss(outcome);
    tallies.uses.add_miss(miss->cell, outcome.dram_sectors());
    sums->add(warp.pixels.leaders_of(miss->lanes), amounts);
    total.add<Subset::totals>(amounts);
  }
  tally.counts.add(AccessClass::loads, total, PlainAdd{});
}

/// After L2 has answered. It also frees the warps whose streams have ended.
inline void count_misses(const Sm& sm, HostReplay& shared, Tallies& tallies) {
  run_vectorised([&] {
    const Delays delays = shared.replay.speeds.delays;
    const Miss* misses = sm.misses.begin();
    for (const Run& run : sm.missed_runs) {
      WarpReplay& warp = *shared.warps[sm.segments[run.segment].warp];
      const Kind kind = run.source.kind;
      if (warp.watched != nullptr && kind != Kind::pixel)
        watch_run(run, misses, sm.l2, delays, warp);
      if (kind == Kind::load) {
        count_run(run, Kind::load, misses, sm.l2, delays, warp, tallies);
      } else if (kind != Kind::pixel) {
        count_run(run, kind, misses, sm.l2, delays, warp, tallies);
      } else {
        for (const Miss* event = misses; event != misses + run.misses; ++event)
          warp.pixels.bind(event->lanes, event->cell, [&] { warp.misses.flush(warp.pixels); });
      }
      misses += run.misses;
    }
  });
  for (const Segment* segment = sm.segments; segment != sm.segments + sm.segment_count; ++segment) {
    if (!segment->last) continue;
    const std::unique_ptr<WarpReplay> warp = std::move(shared.warps[segment->warp]);
    warp->misses.flush(warp->pixels);
    shared.serial_ticks[segment->warp] = warp->serial_ticks;
  }
}

}  // namespace dvrprof::detail
