// What the CPU simulator does with one SM's share of a window.
//
// Most counts do not depend on a cache, and most sectors hit L1. So records are counted as they are
// unpacked, L1 is replayed while they are still in the processor's cache, and only the misses are
// kept until L2 has had its turn.
#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "dvrprof/simulate/host/state.hpp"
#include "dvrprof/simulate/host/tallies.hpp"

namespace dvrprof::detail {

/// One thread's part. It may be given any SM.
class SmWorker {
 public:
  SmWorker(HostReplay& shared, const Counters& like)
      : tallies(shared.replay, like),
        shared_(shared),
        site_ranges_(shared.replay.trace.sites.size()) {}

  /// Leaves the SM's misses, and its lookups for L2.
  void replay_l1(const OrderedLaunch& launch, const Window& window, Sm& sm) {
    count_ = 0;
    places_.assign(window.end - window.begin + 1, 0);
    segment_ends_.clear();
    for (u32 i = 0; i < sm.segment_count; ++i) {
      const Segment& segment = sm.segments[i];
      std::unique_ptr<WarpReplay>& warp = shared_.warps[segment.warp];
      if (segment.previous == Segment::fresh) {
        warp = std::make_unique<WarpReplay>(shared_.replay, *launch.warps[segment.warp].stream.host,
                                            shared_.maps);
      }
      run_vectorised([&] { unpack(segment, window.begin, *warp); });
      segment_ends_.push_back(count_);
    }
    run_vectorised([&] {
      order_by_round();
      look_up(sm);
    });
    explain_misses(sm);
    run_vectorised([&] { keep_misses(sm); });
  }

  Tallies tallies;

 private:
  /// A record on its way through L1, or a pixel event with its pixel as `sector`.
  struct Entry {
    u64 sector;
    u32 lanes, set;
    u16 site, scope, allocation;
    Kind kind;
    bool starts_burst;
  };

  struct L1Miss {
    u64 sector, victim;
    u32 entry;
    u16 allocation;
    bool is_load;
  };

  /// The addresses from `begin` on that a site used last.
  struct SiteRange : AddressRange {
    u64 size;
  };

  /// A flag on an L1Result: the entry goes on to the misses even if it hits.
  static constexpr u8 kept = 128;

  void unpack(const Segment& segment, u64 first_round, WarpReplay& warp) {
    u64 burst = segment.first_burst - 1;
    warp.reader.read(segment.bursts, [&](const Record* run, u32 count) {
      if (count_ + count > entries_.size()) make_room();
      if (run->is_access()) {
        burst += run->starts_burst() ? 1 : 0;
        add_accesses(run, count, static_cast<u16>(segment.pace.round_of(burst) - first_round),
                     warp);
        return;
      }
      for (const Record* event = run; event != run + count; ++event) {
        if (event->kind() == Kind::enter_scope) warp.scopes.enter(event->lanes, event->site());
        if (event->kind() == Kind::leave_scope) warp.scopes.leave(event->lanes);
        if (event->kind() == Kind::pixel) add_pixel_event(*event, warp);
        if (is_meter(event->kind())) add_meter_event(*event, warp);
        if (event->kind() == Kind::iteration) add_iteration(*event, segment, burst + 1);
      }
    });
  }

  __attribute__((noinline)) void make_room() {
    const std::size_t size = entries_.size() * 3 / 2 + max_burst_records;
    entries_.resize(size);
    rounds_.resize(size);
    results_.resize(size);
    order_.resize(size);
  }

  __attribute__((noinline)) void add_pixel_event(const Record& event, WarpReplay& warp) {
    const u32 pixel = shared_.places.of(event.payload);
    if (pixel == no_pixel && event.payload != cleared_pixel)
      tallies.out_of_frame += __builtin_popcount(event.lanes);
    warp.request_pixels.bind(event.lanes, pixel);
    entries_[count_] = {pixel, event.lanes, no_set, 0, 0, 0, Kind::pixel, true};
    rounds_[count_] = 0;
    ++places_[1];
    results_[count_++] = kept;
  }

  __attribute__((noinline)) void add_meter_event(const Record& event, WarpReplay& warp) {
    const MeterSlot meter = shared_.replay.meters.slots[event.site()];
    if (meter.kind != event.kind()) return;
    tallies.meters[meter.index] +=
        MeterTally::of(event, __builtin_popcount(event.lanes), __builtin_popcountll(event.payload));
    const u32 plane = Plane::first_of_meters(shared_.replay) + meter.first_map;
    LanePixels& pixels = warp.request_pixels;
    if (event.kind() == Kind::count) {
      pixels.add_amount(plane, event.lanes, event.payload);
      return;
    }
    pixels.settle();
    const u32 leaders = pixels.leaders_for(event.lanes);
    pixels.add_amount(plane + BranchMap::executions, leaders, 1);
    pixels.add_amount(plane + BranchMap::active_lanes, leaders, __builtin_popcount(event.lanes));
    if (diverges(event)) pixels.add_amount(plane + BranchMap::divergent, leaders, 1);
  }

  __attribute__((noinline)) void add_iteration(const Record& event, const Segment& segment,
                                               u64 bursts) {
    const MeterSlot meter = shared_.replay.meters.slots[event.site()];
    if (meter.kind != Kind::iteration) return;
    LoopTally& tally = tallies.loops[meter.loop];
    const u32 step = course_step(segment.pace, bursts, shared_.launch->rounds);
    const u32 active = __builtin_popcount(event.lanes);
    ++tally.by_idle_lanes[warp_size - active];
    ++tally.iterations[step];
    tally.active_lanes[step] += active;
    if (meter.loop >= max_predicted_loops) return;
    Trips& trips = shared_.trips[meter.loop * shared_.warps.size() + segment.warp];
    add_to_lanes(trips.of_lanes, event.lanes, 1);
    tally.late_lanes += __builtin_popcount(event.lanes & trips.once_idle);
    trips.once_idle |= ~event.lanes;
  }

  __attribute__((noinline)) void find_site_range(u64 address, SiteRange& range) const {
    const std::vector<AddressRange>& ranges = shared_.ranges;
    const AddressRange* const found =
        find_range(ranges.data(), static_cast<u32>(ranges.size()), address);
    range = {*found, (found == &ranges.back() ? ~0ULL : found[1].begin) - found->begin};
  }

  /// A burst, or a part of one.
  void add_accesses(const Record* run, u32 count, u16 round, WarpReplay& warp) {
    const Record head = *run;
    LanePixels& pixels = warp.request_pixels;
    pixels.settle();
    if (head.starts_burst()) {
      warp.burst_scope = warp.scopes.innermost(head.lanes);
      warp.burst_leaders = 0;
    }
    u32 leaders = 0;
    for (const Record* record = run; record != run + count;) {
      record = add_sectors(record, run + count, round, warp, leaders);
    }
    if (!is_load(head.kind())) return;
    const bool textures = head.kind() == Kind::texture;
    add_to_lanes(pixels.counts(textures ? ~0U : 0, Plane::of(textures, Plane::requests), 1),
                 leaders & ~warp.burst_leaders,
                 head.parts() * (1 + head.active_lanes() * LanePixels::weight_unit));
    warp.burst_leaders |= leaders;
    pixels.add_warp_requests(textures, head.starts_burst() ? head.parts() : 0);
  }

  /// Takes records for as long as they stay in one range, and returns the next.
  const Record* add_sectors(const Record* record, const Record* end, u16 round, WarpReplay& warp,
                            u32& leaders) {
    const Record head = *record;
    const Kind kind = head.kind();
    if (SiteRange& last = site_ranges_[head.site()]; head.payload - last.begin >= last.size)
      find_site_range(head.payload, last);
    const SiteRange range = site_ranges_[head.site()];
    const u32 allocation = range.allocation_for(kind);
    const u8 result = !uses_l1(kind)   ? static_cast<u8>(L1Result::bypassed)
                      : is_store(kind) ? kept
                                       : 0;
    LanePixels& pixels = warp.request_pixels;
    u32* const counts = !is_load(kind)
                            ? unused_counts_.data()
                            : pixels.counts(allocation + 1, Plane::of(allocation, Plane::sectors),
                                            static_cast<u32>(end - record));
    const Entry common{0,
                       0,
                       uses_l1(kind) ? 0 : no_set,
                       static_cast<u16>(head.site()),
                       static_cast<u16>(warp.burst_scope),
                       static_cast<u16>(allocation),
                       kind,
                       false};

    const u32 first = count_;
    Entry* entry = &entries_[first];
    u16* const rounds = &rounds_[first];
    u8* const results = &results_[first];
    u32 taken = 0;
    u32 sum = 0;
    do {
      *entry = common;
      entry->sector = range.sector(record->payload);
      entry++->lanes = record->lanes;
      rounds[taken] = round;
      results[taken++] = result;
      const u32 weighed =
          (record->repeats() + 1) * (1 + record->used_bytes() * LanePixels::weight_unit);
      const u32 own_leaders = pixels.leaders_for(record->lanes);
      add_to_lanes(counts, own_leaders, weighed);
      leaders |= own_leaders;
      sum += weighed;
      ++record;
    } while (record != end && record->payload - range.begin < range.size);
    entries_[first].starts_burst = head.starts_burst();
    count_ = first + taken;
    places_[round + 1] += taken;

    u64* const tally = tallies.of(head.site(), allocation, warp.burst_scope).count;
    const Tally::Traffic traffic = Tally::traffic_of(kind);
    const u32 requests = head.starts_burst() ? head.parts() : 0;
    tally[Tally::of(traffic, Tally::requests)] += requests;
    tally[Tally::of(traffic, Tally::active_lanes)] += u64{requests} * head.active_lanes();
    tally[Tally::of(traffic, Tally::sectors)] += sum % LanePixels::weight_unit;
    if (traffic == Tally::loads) {
      tally[Tally::used_bytes] += sum / LanePixels::weight_unit;
      tally[Tally::split_requests] += head.starts_burst() ? requests - 1 : 0;
    }
    return record;
  }

  /// A stable counting sort, whose counts are in `places_`, one further on. The hash of the sets
  /// fills the time that the processor would spend waiting for them.
  void order_by_round() {
    u32* const places = places_.data();
    const u16* const of = rounds_.data();
    u32* const order = order_.data();
    const u32 count = count_;
    std::partial_sum(places, places + places_.size(), places);
    const CacheShape l1 = shared_.l1;
    Entry* const entries = entries_.data();
    for (u32 i = 0; i < count; ++i) {
      order[places[of[i]]++] = i;
      entries[i].set |= l1.set_of(entries[i].sector);
    }
  }

  void look_up(Sm& sm) {
    const CacheShape l1 = shared_.l1;
    Way* const sets = sm.l1.data();
    const Entry* const entries = entries_.data();
    u64* const reaches = tallies.reaches.data();
    l1_misses_.clear();
    for (const u32 *at = order_.data(), *const end = at + count_; at != end; ++at) {
      if (end - at > 32) {
        __builtin_prefetch(&entries[at[32]]);
        __builtin_prefetch(sets + std::size_t{entries[at[12]].set} * l1.depth);
      }
      const Entry& entry = entries[*at];
      if (entry.set == no_set) continue;
      const L1Lookup found =
          look_up_l1(sets + std::size_t{entry.set} * l1.depth, l1.ways, l1.depth, entry.sector);
      reaches[entry.allocation * (l1.depth + 1) + found.reach] += is_load(entry.kind) ? 1 : 0;
      if (found.result == L1Result::hit) continue;
      results_[*at] = static_cast<u8>(found.result);
      L1Miss& miss = l1_misses_.emplace_back();
      miss.sector = entry.sector;
      miss.victim = found.victim;
      miss.entry = *at;
      miss.allocation = entry.allocation;
      miss.is_load = is_load(entry.kind);
    }
  }

  /// Apart from the lookups, so that the history's slots can be fetched ahead.
  void explain_misses(Sm& sm) {
    if (shared_.history_budget.is_spent()) return;
    for (std::size_t i = 0; i < l1_misses_.size(); ++i) {
      const L1Miss& ahead = l1_misses_[std::min(i + 8, l1_misses_.size() - 1)];
      sm.history.prefetch(ahead.sector);
      sm.history.prefetch(ahead.victim >> 4 << 2);
      const L1Miss& miss = l1_misses_[i];
      if (const u32 evictor = miss.is_load ? sm.history.evictor(miss.sector) : 0) {
        results_[miss.entry] = static_cast<u8>(L1Result::evicted);
        tallies.add_eviction(miss.allocation, evictor - 1);
      }
      if (miss.victim != 0) sm.history.note(miss.victim, miss.allocation, shared_.history_budget);
    }
  }

  void keep_misses(Sm& sm) {
    u32* const picked = order_.data();
    const u8* const results = results_.data();
    u32 count = 0;
    u32 i = 0;
    sm.miss_ends.clear();
    for (const u32 end : segment_ends_) {
      for (; i != end; ++i) {
        picked[count] = i;
        count += results[i] != 0 ? 1 : 0;
      }
      sm.miss_ends.push_back(count);
    }
    sm.misses.resize(count);
    sm.l2.clear();
    const CacheShape l2 = shared_.l2;
    for (u32 k = 0; k < count; ++k) {
      __builtin_prefetch(&entries_[picked[std::min(k + 12, count - 1)]]);
      const u32 index = picked[k];
      const Entry& entry = entries_[index];
      const L2Queue::Ticket ticket =
          entry.kind == Kind::pixel
              ? L2Queue::Ticket{static_cast<u32>(entry.sector), 0, 0}
              : sm.l2.ask(l2, line_of(entry.sector), fetched_by(index), rounds_[index]);
      Miss& miss = sm.misses[k];
      miss.lanes = entry.lanes;
      miss.lookup = ticket.index;
      miss.site = entry.site;
      miss.scope = entry.scope;
      miss.allocation = entry.allocation;
      miss.slice = ticket.slice;
      miss.own = bit_of(entry.sector) & all_sectors;
      miss.fetched = ticket.sectors & all_sectors;
      miss.kind = entry.kind;
      miss.l1 = static_cast<L1Result>(results[index] & ~kept);
    }
  }

  u32 fetched_by(u32 index) const {
    Fetch fetch(entries_[index].kind, entries_[index].sector, shared_.replay.l2_fetch_sectors());
    for (u32 i = index + 1; fetch.has_extra() && i != count_ && !entries_[i].starts_burst; ++i)
      fetch.leave_to(entries_[i].sector);
    return fetch.sectors();
  }

  static constexpr u32 no_set = ~0U;

  HostReplay& shared_;
  std::vector<SiteRange> site_ranges_;
  std::array<u32, warp_size> unused_counts_{};

  // Of the SM in hand. The first four have an element for each of `count_` entries.
  std::vector<Entry> entries_;
  std::vector<u16> rounds_;
  std::vector<u8> results_;
  std::vector<u32> order_;
  u32 count_ = 0;
  std::vector<u32> segment_ends_, places_;
  std::vector<L1Miss> l1_misses_;
};

}  // namespace dvrprof::detail
