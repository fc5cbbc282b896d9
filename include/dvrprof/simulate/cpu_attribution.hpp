// The CPU simulator's last stage: adds the outcomes of a warp's records to pixels and totals.
#pragma once

#include <array>
#include <vector>

#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// Totals that one thread gathers, to be added to the Counters at the end.
struct Tallies {
  std::vector<Tally> allocations, sites, scopes;
  u64 out_of_frame = 0;

  explicit Tallies(const Counters& like)
      : allocations(like.allocations.size()),
        sites(like.sites.size()),
        scopes(like.scopes.size()) {}

  void add_to(Counters& counters) const {
    for (std::size_t i = 0; i < allocations.size(); ++i) counters.allocations[i] += allocations[i];
    for (std::size_t i = 0; i < sites.size(); ++i) counters.sites[i] += sites[i];
    for (std::size_t i = 0; i < scopes.size(); ++i) counters.scopes[i] += scopes[i];
    counters.out_of_frame += out_of_frame;
  }
};

/// Byte i of entry m is bit i of m.
constexpr std::array<u64, 256> make_bit_spreader() {
  std::array<u64, 256> table{};
  for (u32 mask = 0; mask < 256; ++mask) {
    for (u32 bit = 0; bit < 8; ++bit) table[mask] |= u64{mask >> bit & 1U} << (8 * bit);
  }
  return table;
}

/// 32 counts of one byte each, so that four additions count a whole lane mask.
struct LaneBytes {
  std::array<u64, 4> words{};

  void add(u32 lanes, u32 times = 1) {
    static constexpr std::array<u64, 256> spread = make_bit_spreader();
    for (u32 i = 0; i < 4; ++i) words[i] += spread[lanes >> (8 * i) & 255U] * times;
  }
  u32 operator[](u32 lane) const { return words[lane / 8] >> (8 * (lane % 8)) & 255U; }
};

/// Follows one stream from window to window. Counts wait here, by lane, until they are about to
/// overflow or a lane changes its pixel; other threads may be adding to the same pixels.
class WarpAttribution {
 public:
  WarpAttribution(const Replay& replay, Counters& counters)
      : replay_(replay), counters_(counters), allocations_(replay.allocations()) {
    pixels_.fill(no_pixel);
  }

  /// [begin, end) holds whole bursts. `outcomes` goes with `begin`.
  void add(const Record* begin, const Record* end, const Outcome* outcomes, Tallies& tallies) {
    for (const Record* record = begin; record != end;) {
      if (!record->is_access()) {
        apply_event(*record++, tallies);
        continue;
      }
      const Record* const first = record++;
      while (record != end && record->continues_burst()) ++record;
      const Outcome* const outcome = outcomes + (first - begin);
      const auto count = static_cast<u32>(record - first);
      Tally& site = tallies.sites[first->site()];
      Tally& scope = tallies.scopes[scopes_[__builtin_ctz(first->lanes)].innermost()];
      if (is_load(first->kind())) {
        add_load(first, outcome, count, tallies, site, scope);
      } else {
        add_other(first, outcome, count, tallies, site, scope);
      }
    }
  }

  /// Writes all waiting counts to their pixels.
  void flush() {
    if (warp_requests_ == 0) return;
    end_run();
    for_each_lane(leaders_, [&](u32 lane) {
      add_to_pixel(Plane::requests, lane, requests_[lane]);
      add_to_pixel(Plane::active_lanes, lane, active_lanes_[lane]);
      add_to_pixel(Plane::warp_requests, lane, warp_requests_);
    });
    requests_ = active_lanes_ = {};
    warp_requests_ = 0;
    for (u32 allocation = 0; allocation < allocations_.size(); ++allocation) flush(allocation);
  }

 private:
  /// Most sectors hit L1, so counting the misses is less work.
  struct SectorCounts {
    LaneBytes sectors, l1_misses, l2_hits;
    u32 added = 0;
  };

  void apply_event(const Record& event, Tallies& tallies) {
    if (event.kind() != Kind::pixel) {
      for_each_lane(event.lanes, [&](u32 lane) { scopes_[lane].apply(event); });
      return;
    }
    const u32 pixel = pixel_index(event.payload, replay_.width, replay_.height);
    for_each_lane(event.lanes, [&](u32 lane) {
      if (pixel == no_pixel) ++tallies.out_of_frame;
      if (pixels_[lane] == pixel) return;
      flush();
      pixels_[lane] = pixel;
      leaders_stale_ = true;
    });
  }

  /// The lowest lane of each pixel counts for all of that pixel's lanes.
  void elect_leaders() {
    leaders_ = followers_ = 0;
    for (u32 lane = 0; lane < warp_size; ++lane) {
      if (pixels_[lane] == no_pixel) continue;
      u32 leader = 0;
      while (pixels_[leader] != pixels_[lane]) ++leader;
      leader_of_[lane] = static_cast<u8>(leader);
      (leader == lane ? leaders_ : followers_) |= 1U << lane;
    }
    leaders_stale_ = false;
  }

  u32 leaders_for(u32 lanes) const {
    u32 leaders = lanes & leaders_;
    for_each_lane(lanes & followers_, [&](u32 lane) { leaders |= 1U << leader_of_[lane]; });
    return leaders;
  }

  void add_load(const Record* records, const Outcome* outcomes, u32 count, Tallies& tallies,
                Tally& site, Tally& scope) {
    if (leaders_stale_) elect_leaders();
    u32 active = 0;
    u32 sectors = 0;
    u32 l1_hits = 0;
    for (u32 i = 0; i < count; ++i) {
      const Outcome outcome = outcomes[i];
      const u32 leaders = leaders_for(records[i].lanes);
      active |= leaders;
      Tally& allocation = tallies.allocations[outcome.allocation];
      SectorCounts& counts = allocations_[outcome.allocation];
      const u32 times = records[i].repeats() + 1;
      const u32 hits = times - (outcome.l1_hit() ? 0 : 1);
      allocation.count[Tally::sectors] += times;
      allocation.count[Tally::l1_hits] += hits;
      sectors += times;
      l1_hits += hits;
      counts.sectors.add(leaders, times);
      if (!outcome.l1_hit()) {
        counts.l1_misses.add(leaders);
        if (outcome.l2_hit()) counts.l2_hits.add(leaders);
        for (Tally* tally : {&allocation, &site, &scope}) {
          tally->count[Tally::l2_hits] += outcome.l2_hit() ? 1 : 0;
          tally->count[Tally::dram_sectors] += outcome.dram_sectors();
        }
      }
      if ((counts.added += times) > 255 - max_parts) flush(outcome.allocation);
    }
    const u32 requests = records->parts();
    const u32 lanes = records->active_lanes() * requests;
    const auto add_request = [&](Tally& tally, u32 more_sectors, u32 hits) {
      tally.count[Tally::requests] += requests;
      tally.count[Tally::active_lanes] += lanes;
      tally.count[Tally::sectors] += more_sectors;
      tally.count[Tally::l1_hits] += hits;
    };
    add_request(tallies.allocations[outcomes->allocation], 0, 0);
    add_request(site, sectors, l1_hits);
    add_request(scope, sectors, l1_hits);

    if (active != run_leaders_) {
      end_run();
      run_leaders_ = active;
    }
    run_requests_ += requests;
    run_lanes_ += lanes;
    warp_requests_ += requests;
  }

  static void add_other(const Record* records, const Outcome* outcomes, u32 count, Tallies& tallies,
                        Tally& site, Tally& scope) {
    const auto add = [&, traffic = Tally::traffic_of(records->kind())](u32 i, Tally::Field field,
                                                                       u32 more) {
      for (Tally* tally : {&tallies.allocations[outcomes[i].allocation], &site, &scope}) {
        tally->count[Tally::of(traffic, field)] += more;
      }
    };
    add(0, Tally::requests, records->parts());
    add(0, Tally::active_lanes, records->parts() * records->active_lanes());
    for (u32 i = 0; i < count; ++i) add(i, Tally::sectors, records[i].repeats() + 1);
  }

  /// Consecutive requests of the same pixels form a run, which is spread over the lanes once.
  void end_run() {
    for_each_lane(run_leaders_, [&](u32 lane) {
      requests_[lane] += run_requests_;
      active_lanes_[lane] += run_lanes_;
    });
    run_requests_ = run_lanes_ = 0;
  }

  void flush(u32 allocation) {
    SectorCounts& counts = allocations_[allocation];
    if (counts.added == 0) return;
    for_each_lane(leaders_, [&](u32 lane) {
      add_to_pixel(Plane::of(allocation, Plane::sectors), lane, counts.sectors[lane]);
      add_to_pixel(Plane::of(allocation, Plane::l1_hits), lane,
                   counts.sectors[lane] - counts.l1_misses[lane]);
      add_to_pixel(Plane::of(allocation, Plane::l2_hits), lane, counts.l2_hits[lane]);
    });
    counts = {};
  }

  void add_to_pixel(u32 plane, u32 lane, u64 count) {
    if (count == 0) return;
    __atomic_fetch_add(&counters_.planes[plane][pixels_[lane]], count, __ATOMIC_RELAXED);
  }

  const Replay& replay_;
  Counters& counters_;

  std::array<u32, warp_size> pixels_{};
  std::array<ScopeStack, warp_size> scopes_{};
  std::array<u8, warp_size> leader_of_{};
  u32 leaders_ = 0, followers_ = 0;
  bool leaders_stale_ = false;

  std::vector<SectorCounts> allocations_;
  std::array<u64, warp_size> requests_{}, active_lanes_{};
  u64 warp_requests_ = 0;
  u32 run_leaders_ = 0;
  u64 run_requests_ = 0, run_lanes_ = 0;
};

}  // namespace dvrprof::detail
