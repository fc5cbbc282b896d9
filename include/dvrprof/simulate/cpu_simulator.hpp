// Replays a trace on the host. It needs no sort: SMs share nothing but L2, so a thread walks each
// SM's rounds, and only the few records that reach L2 are brought into one order.
#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "dvrprof/detail/parallel.hpp"
#include "dvrprof/simulate/cpu_attribution.hpp"

namespace dvrprof::detail {

class CpuSimulator {
 public:
  /// The whole trace must be on the host.
  explicit CpuSimulator(const Replay& replay)
      : replay_(replay),
        counters_(replay, index_streams(replay.trace.host)),
        ranges_(map_addresses(replay.tags)),
        l2_(replay.l2()),
        l2_ways_(l2_.all_ways()),
        sms_(replay.gpu.sms, Sm(counters_)) {}

  Counters run() && {
    for_each_window(
        counters_.launches, replay_.options,
        [&](const LaunchSchedule& launch) {
          l1_ = replay_.l1(launch);
          l1_ways_.assign(l1_.all_ways(), 0);
          warps_.clear();
          warps_.resize(launch.warps.size());
          return max_rounds;
        },
        [&](const LaunchSchedule& launch, const Window& window) { replay_window(launch, window); });
    for (const Sm& sm : sms_) sm.tallies.add_to(counters_);
    return std::move(counters_);
  }

 private:
  static constexpr u64 max_rounds = 1 << 16;

  /// Lives from a stream's first segment to its last.
  struct Warp {
    StreamReader reader;
    WarpAttribution attribution;
  };

  struct L2Lookup {
    u64 line_and_sectors;  ///< As in a Way.
    u8* missing;
    u32 set;    ///< Among those of all partitions.
    u32 round;  ///< From the window's first.
  };

  /// One SM's share of the window.
  struct Sm {
    explicit Sm(const Counters& counters) : tallies(counters) {}

    const Segment* segments = nullptr;
    u32 segment_count = 0;
    std::vector<Record> records;
    std::vector<u32> offsets;  ///< Where each segment begins in `records`, and the last one ends.
    std::vector<Outcome> outcomes;
    std::vector<L2Lookup> lookups;
    Tallies tallies;
  };

  /// A segment whose turn is still to come.
  struct Turn {
    Pace pace;
    u64 burst;
    u64 round;
    u32 next, end;              ///< Its records.
    const AddressRange* range;  ///< Of its last access, which the next one is likely to share.
  };

  void replay_window(const LaunchSchedule& launch, const Window& window) {
    for (Sm& sm : sms_) sm.segment_count = 0;
    for (const Segment& segment : window.segments) {
      if (sms_[segment.sm].segment_count++ == 0) sms_[segment.sm].segments = &segment;
    }
    // Starting threads costs more than a small window does.
    const u32 threads = window.bursts < 1024 ? 1 : thread_count(replay_.options.threads);
    parallel_for(threads, sms_.size(), [&](u64 sm) {
      read(launch, sms_[sm]);
      replay_l1(window, static_cast<u32>(sm));
    });
    replay_l2(window, threads);
    parallel_for(threads, sms_.size(), [&](u64 sm) { attribute(sms_[sm]); });
  }

  void read(const LaunchSchedule& launch, Sm& sm) {
    sm.records.clear();
    sm.offsets.assign(1, 0);
    for (u32 i = 0; i < sm.segment_count; ++i) {
      const Segment& segment = sm.segments[i];
      std::unique_ptr<Warp>& warp = warps_[segment.warp];
      if (segment.previous == Segment::fresh) {
        warp = std::make_unique<Warp>(Warp{
            {replay_.trace.host, *launch.warps[segment.warp].stream.host}, {replay_, counters_}});
      }
      warp->reader.read(segment.bursts, sm.records);
      sm.offsets.push_back(static_cast<u32>(sm.records.size()));
    }
    if (sm.outcomes.size() < sm.records.size()) sm.outcomes.resize(sm.records.size());
  }

  void replay_l1(const Window& window, u32 index) {
    Sm& sm = sms_[index];
    sm.lookups.clear();
    std::vector<Turn> turns;
    u32 started = 0;
    for (u64 round = window.begin; started < sm.segment_count || !turns.empty(); ++round) {
      for (; started < sm.segment_count && sm.segments[started].pace.start <= round; ++started) {
        const Segment& segment = sm.segments[started];
        if (segment.bursts == 0) continue;
        turns.push_back({segment.pace, segment.first_burst,
                         segment.pace.round_of(segment.first_burst), sm.offsets[started],
                         sm.offsets[started + 1], ranges_.data()});
      }
      bool any_ended = false;
      for (Turn& turn : turns) {
        if (turn.round != round) continue;
        issue(index, turn, static_cast<u32>(round - window.begin));
        turn.round = turn.pace.round_of(++turn.burst);
        any_ended |= turn.next == turn.end;
      }
      if (any_ended) {
        turns.erase(std::remove_if(turns.begin(), turns.end(),
                                   [](const Turn& turn) { return turn.next == turn.end; }),
                    turns.end());
      }
    }
  }

  /// Runs a warp's next burst through L1, and moves on to the one after.
  void issue(u32 index, Turn& turn, u32 round) {
    Sm& sm = sms_[index];
    const CacheShape l1 = l1_;
    Way* const ways = &l1_ways_[u64{index} * l1.sets * l1.ways];
    const Record* const records = sm.records.data();
    Outcome* const outcomes = sm.outcomes.data();
    const AddressRange* range = turn.range;
    u32 i = turn.next;
    while (!records[i].starts_burst()) ++i;
    do {
      const Record record = records[i];
      Outcome& outcome = outcomes[i++];
      if (!record.is_access()) continue;
      if (record.payload < range->begin || range == &ranges_.back() ||
          record.payload >= range[1].begin) {
        range = find_range(ranges_.data(), static_cast<u32>(ranges_.size()), record.payload);
      }
      const u64 sector = range->sector(record.payload);
      outcome =
          Outcome::before_lookups(sector, range->allocation, near_partition(index, l2_.units));
      if (uses_l1(record.kind())) {
        outcome.missing[in_l1] = look_up(ways + u64{l1.set_of(sector)} * l1.ways, l1.ways,
                                         line_of(sector), bit_of(sector));
      }
      if (reaches_l2(record.kind(), outcome.l1_hit())) {
        outcome.fetched =
            sectors_to_fetch(records + i - 1, records + turn.end, replay_.l2_fetch_sectors());
        ask_l2(index, sector, round, outcome);
      }
    } while (i != turn.end && !records[i].starts_burst());
    turn.next = i;
    turn.range = range;
  }

  void ask_l2(u32 sm, u64 sector, u32 round, Outcome& outcome) {
    const u32 set = l2_.set_of(sector);
    const u32 near = outcome.near;
    const u32 home = home_partition(sector, l2_.units);
    std::vector<L2Lookup>& lookups = sms_[sm].lookups;
    const Way wanted = line_of(sector) << way_shift | outcome.fetched;
    lookups.push_back({wanted, &outcome.missing[in_near_l2], near * l2_.sets + set, round});
    if (home != near) {
      lookups.push_back({wanted, &outcome.missing[in_home_l2], home * l2_.sets + set, round});
    }
  }

  void replay_l2(const Window& window, u32 threads) {
    // Sets are independent, so each thread takes a slice of them and orders that slice by round.
    const auto slice_sets = static_cast<u32>(divide_up(l2_.all_sets(), threads));
    slices_.resize(threads);
    parallel_for(threads, threads, [&](u64 slice) {
      const auto for_each_lookup = [&](const auto& visit) {
        for (const Sm& sm : sms_) {
          for (const L2Lookup& lookup : sm.lookups) {
            if (lookup.set - slice * slice_sets < slice_sets) visit(lookup);
          }
        }
      };
      std::vector<u32> places(window.end - window.begin + 1);
      for_each_lookup([&](const L2Lookup& lookup) { ++places[lookup.round + 1]; });
      std::partial_sum(places.begin(), places.end(), places.begin());
      std::vector<L2Lookup>& ordered = slices_[slice];
      ordered.resize(places.back());
      for_each_lookup([&](const L2Lookup& lookup) { ordered[places[lookup.round]++] = lookup; });
      for (const L2Lookup& lookup : ordered) {
        *lookup.missing =
            look_up(&l2_ways_[u64{lookup.set} * l2_.ways], l2_.ways,
                    lookup.line_and_sectors >> way_shift, lookup.line_and_sectors & sector_bits);
      }
    });
  }

  void attribute(Sm& sm) {
    for (u32 i = 0; i < sm.segment_count; ++i) {
      std::unique_ptr<Warp>& warp = warps_[sm.segments[i].warp];
      warp->attribution.add(sm.records.data() + sm.offsets[i],
                            sm.records.data() + sm.offsets[i + 1],
                            sm.outcomes.data() + sm.offsets[i], sm.tallies);
      if (sm.segments[i].last) {
        warp->attribution.flush();
        warp.reset();
      }
    }
  }

  const Replay& replay_;
  Counters counters_;
  std::vector<AddressRange> ranges_;
  CacheShape l1_{}, l2_;
  std::vector<Way> l1_ways_, l2_ways_;
  std::vector<Sm> sms_;
  std::vector<std::vector<L2Lookup>> slices_;
  std::vector<std::unique_ptr<Warp>> warps_;
};

inline Counters simulate_on_cpu(const Replay& replay) { return CpuSimulator(replay).run(); }

}  // namespace dvrprof::detail
