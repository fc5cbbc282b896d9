// The CPU simulator's last step in a window: adds an SM's misses to the pixels and the totals.
#pragma once

#include "dvrprof/simulate/host/state.hpp"
#include "dvrprof/simulate/host/tallies.hpp"

namespace dvrprof::detail {

inline void count_miss(const Miss& miss, const L2Queue& l2, LanePixels& pixels, Tallies& tallies) {
  Outcome outcome{{}, miss.l1, 0, miss.own, 0, miss.fetched, miss.allocation};
  l2.answer({miss.lookup, miss.slice, miss.fetched}, outcome);
  u64* const tally = tallies.of(miss.site, outcome.allocation, miss.scope).count;
  ++tally[Tally::of(outcome.l1)];
  tally[Tally::l2_hits] += outcome.l2_hit() ? 1 : 0;
  tally[Tally::dram_sectors] += outcome.dram_sectors();

  pixels.settle();
  const u32 leaders = pixels.leaders_for(miss.lanes);
  if (leaders == 0) return;
  // Bytes are shared out among the pixels, and the first gets what is left over.
  const auto add = [&](u32 slot, Plane::OfAllocation map, u32 events, u32 bytes) {
    const auto sharers = static_cast<u32>(__builtin_popcount(leaders));
    u32* const counts =
        pixels.counts(2 * outcome.allocation + slot, Plane::of(outcome.allocation, map), 1);
    add_to_lanes(counts, leaders, events + bytes / sharers * LanePixels::weight_unit);
    if (bytes % sharers != 0)
      counts[__builtin_ctz(leaders)] += bytes % sharers * LanePixels::weight_unit;
  };
  // The map of L1 hits holds the misses until the replay ends.
  add(0, Plane::l1_hits, 1, sector_bytes);
  add(1, Plane::l2_hits, outcome.l2_hit() ? 1 : 0, outcome.dram_sectors() * sector_bytes);
}

/// After L2 has answered. It also ends the warps whose streams are done.
inline void count_misses(const Sm& sm, HostReplay& shared, Tallies& tallies) {
  const Miss* miss = sm.misses.data();
  for (u32 i = 0; i < sm.segment_count; ++i) {
    std::unique_ptr<WarpReplay>& warp = shared.warps[sm.segments[i].warp];
    run_vectorised([&] {
      for (const Miss* const end = sm.misses.data() + sm.miss_ends[i]; miss != end; ++miss) {
        if (miss->kind == Kind::pixel) warp->miss_pixels.bind(miss->lanes, miss->lookup);
        if (is_load(miss->kind)) count_miss(*miss, sm.l2, warp->miss_pixels, tallies);
      }
    });
    if (!sm.segments[i].last) continue;
    warp->request_pixels.flush();
    warp->miss_pixels.flush();
    warp.reset();
  }
}

}  // namespace dvrprof::detail
