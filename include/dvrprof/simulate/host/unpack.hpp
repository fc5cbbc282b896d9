// Step 1 for an SM: reads its warps' records, and counts all that depends on no cache.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "dvrprof/model/rules.hpp"
#include "dvrprof/simulate/host/accesses.hpp"
#include "dvrprof/simulate/host/state.hpp"
#include "dvrprof/simulate/host/tallies.hpp"

namespace dvrprof::detail {

class Unpacker {
 public:
  Unpacker(HostReplay& shared, Tallies& tallies)
      : shared_(shared), tallies_(tallies), ranges_(shared) {}

  /// The result is valid until the next call.
  SmAccesses& unpack(const Window& window, const Sm& sm) {
    out_.clear(window.end - window.begin);
    for (u32 i = 0; i < sm.segment_count; ++i) {
      const Segment& segment = sm.segments[i];
      std::unique_ptr<WarpReplay>& warp = shared_.warps[segment.warp];
      if (segment.previous == Segment::fresh) {
        const HostStream& stream = *shared_.launch->warps[segment.warp].stream.host;
        warp = std::make_unique<WarpReplay>(shared_.replay, stream, shared_.maps);
        warp->slot = segment.slot;
        WatchedWarps* const watched = shared_.replay.watched;
        const u64 key = shared_.launch->warps[segment.warp].stream.key.bits;
        if (watched != nullptr && watched->count(key) != 0) warp->watched = &watched->at(key);
      }
      run_vectorised([&] { unpack_segment(segment, window.begin, *warp); });
      out_.segment_ends.push_back(out_.size);
    }
    return out_;
  }

 private:
  void unpack_segment(const Segment& segment, u64 first_round, WarpReplay& warp) {
    u64 burst = segment.first_burst - 1;
    warp.reader.read(segment.bursts, [&](const Record* run, u32 count) {
      if (out_.size + count > out_.entries.size()) out_.make_room();
      if (run->is_access()) {
        ++burst;
        add_burst(run, count, static_cast<u32>(burst),
                  static_cast<u16>(segment.pace.round_of(burst) - first_round), warp);
        return;
      }
      for (const Record* event = run; event != run + count; ++event) {
        const Kind kind = event->kind();
        if (kind == Kind::enter_scope || kind == Kind::leave_scope) warp.scopes.apply(*event);
        if (kind == Kind::executed) add_execution(*event, warp);
        if (kind == Kind::pixel) add_pixel_event(*event, warp);
        if (is_counted_event(kind)) add_counted_event(*event, segment, burst + 1, warp);
      }
    });
  }

  __attribute__((noinline)) void add_pixel_event(const Record& event, WarpReplay& warp) {
    const u32 pixel = shared_.indexer.index_of(event.payload);
    if (is_outside_frame(event.payload, pixel)) tallies_.out_of_frame += count_bits(event.lanes);
    warp.unpacked.pixels.bind(event.lanes, pixel, [&] { warp.unpacked.flush(); });
    warp.clock.add_binding(event, AddDemand{tallies_.code_demand(0), warp.serial_ticks});
    out_.entries[out_.size] = {pixel, event.lanes, SmAccesses::no_set, 0, 0, 0, Kind::pixel, true};
    out_.rounds[out_.size] = 0;
    out_.statuses[out_.size++] = SmAccesses::Status::initial(Kind::pixel);
    ++out_.round_sizes[0];
  }

  void add_execution(const Record& event, WarpReplay& warp) {
    const Execution execution = Execution::of(event);
    const BlockFacts block = shared_.blocks[execution.block];
    const Amounts<Per::execution> amounts = count_execution(event, block);
    const u32 first_map = shared_.replay.first_code_map();
    UnpackedSums& sums = warp.unpacked;
    tallies_.add_execution(event);
    const u32 scope = warp.scopes.innermost(event.lanes);
    if (scope != 0) tallies_.code_scopes[scope].add(amounts, PlainAdd{});
    time_execution(event, shared_.block_ticks[execution.block],
                   AddDemand{tallies_.code_demand(scope), warp.serial_ticks});
    sums.pixels.update_leaders();
    sums.executions.open(first_map, 1, sums.pixels)
        .add(sums.pixels.leaders_of(event.lanes), amounts);
    if (block.branch_map == BlockFacts::no_map) return;
    sums.events.add(MapIndex::of_branch(first_map, block.branch_map), event.lanes,
                    count_branch(count_bits(event.lanes), execution.value), sums.pixels);
  }

  /// The warp has issued so many `bursts` before it.
  __attribute__((noinline)) void add_counted_event(const Record& event, const Segment& segment,
                                                   u64 bursts, WarpReplay& warp) {
    const EventTarget target = shared_.replay.events.targets[event.site()];
    if (target.kind != event.kind()) return;
    count_event(event, [&](const auto& amounts) {
      tallies_.events[target.index].add(amounts, PlainAdd{});
      warp.unpacked.events.add(target.first_map, event.lanes, amounts, warp.unpacked.pixels);
    });
    if (event.kind() != Kind::iteration) return;

    LoopTally& tally = tallies_.loops[target.loop];
    tally.add_iteration(event.lanes, course_step(segment.pace, bursts, shared_.launch->rounds),
                        PlainAdd{});
    if (target.loop >= max_predicted_loops) return;
    Trips& trips = shared_.trips[target.loop * shared_.warps.size() + segment.warp];
    add_to_lanes(trips.of_lanes, event.lanes, 1);
    tally.late_lanes += trips.note_idle_lanes(event.lanes);
  }

  void add_burst(const Record* run, u32 count, u32 burst, u16 round, WarpReplay& warp) {
    const Record head = *run;
    UnpackedSums& sums = warp.unpacked;
    sums.pixels.update_leaders();
    const auto scope = static_cast<u16>(warp.scopes.innermost(head.lanes));
    const u32 allocation = ranges_.of(head).allocation_for(head.kind());
    Tallies::OfAccess& tally = tallies_.of(head.site(), allocation, scope);
    const Delays& delays = shared_.replay.speeds.delays;
    const Batch batch = warp.clock.add_burst(
        head, shape_of(run, count, shared_.textures[allocation], delays.least_request),
        shared_.sites[head.site()], delays, AddDemand{tally.demand, warp.serial_ticks});
    const u32 first = out_.size;
    u32 leaders = 0;
    for (const Record* record = run; record != run + count;)
      record = add_sectors(record, run + count, {burst, round, scope, batch}, warp, leaders);
    if (head.starts_burst())
      tally.counts.add(class_of(head.kind()), count_request(head), PlainAdd{});
    if (head.kind() == Kind::atomic) time_atomics(run, count, &out_.entries[first], warp);
    if (!is_load(head.kind())) return;

    const Side owner = side_of(head.kind());
    sums.requests.open(owner, 1, sums.pixels).add(leaders, count_request(head));
    sums.warp_requests.add(owner, count_warp_request(head));
  }

  __attribute__((noinline)) void time_atomics(const Record* run, u32 count,
                                              const SmAccesses::Entry* entries, WarpReplay& warp) {
    for (u32 i = 0; i < count; ++i) {
      const SmAccesses::Entry& entry = entries[i];
      const u32 operations = atomic_operations(run[i], shared_.sites[entry.site]);
      tallies_.add_atomics(atomic_group(entry.sector, entry.allocation), operations);
      AddDemand{tallies_.of(entry.site, entry.allocation, entry.scope).demand, warp.serial_ticks}(
          Need::atomics, operations);
    }
  }

  /// What the records of a burst share.
  struct Burst {
    u32 number;
    u16 round, scope;
    Batch batch;
  };

  /// Takes records for as long as they stay in one range of addresses, and returns the next. It
  /// adds the leaders of their pixels to `leaders`.
  const Record* add_sectors(const Record* record, const Record* end, const Burst burst,
                            WarpReplay& warp, u32& leaders) {
    const Record head = *record;
    const Kind kind = head.kind();
    RangeFinder::Found range = ranges_.of(head);
    range.shift += slot_sectors(head, warp.slot) << sector_shift;
    const u32 allocation = range.allocation_for(kind);
    const LanePixels& pixels = warp.unpacked.pixels;
    auto& map_sums = is_load(kind) ? warp.unpacked.sectors.open(
                                         allocation, static_cast<u32>(end - record), pixels)
                                   : unmapped_;

    const SmAccesses::Entry entry{0,
                                  0,
                                  uses_l1(kind) ? 0 : SmAccesses::no_set,
                                  static_cast<u16>(head.site()),
                                  burst.scope,
                                  static_cast<u16>(allocation),
                                  kind,
                                  false};
    const auto status = SmAccesses::Status::initial(kind);
    SmAccesses::Entry* const entries = &out_.entries[out_.size];
    u16* const rounds = &out_.rounds[out_.size];
    SmAccesses::Status* const statuses = &out_.statuses[out_.size];
    SmAccesses::Detail* const details = &out_.details[out_.size];
    const Cells cells = shared_.cells[allocation];
    const u32 if_load = is_load(kind) ? ~0U : 0;
    u32 taken = 0;
    Amounts<Per::sector> total{};
    do {
      const Record own = *record++;
      const u32 cell = cells.of(own, range);
      entries[taken] = entry;
      entries[taken].sector = range.sector(own.payload);
      entries[taken].lanes = own.lanes;
      rounds[taken] = burst.round;
      details[taken] = {burst.number, cell, burst.batch};
      statuses[taken++] = status;
      tallies_.uses.add_reads(cell, (own.repeats() + 1) & if_load);
      const Amounts<Per::sector> amounts = count_sector(own);
      const u32 own_leaders = pixels.leaders_of(own.lanes);
      map_sums.add(own_leaders, amounts);
      total.add<Subset::totals>(amounts);
      leaders |= own_leaders;
    } while (record != end && range.holds(*record));
    entries[0].starts_burst = head.starts_burst();
    out_.size += taken;
    out_.round_sizes[burst.round] += taken;
    tallies_.of(head.site(), allocation, burst.scope).counts.add(class_of(kind), total, PlainAdd{});
    return record;
  }

  HostReplay& shared_;
  Tallies& tallies_;
  SmAccesses out_;
  RangeFinder ranges_;
  /// Stores and atomics have no maps. Adding them here, unread, spares the inner loop a branch.
  LaneSums<Per::sector>::Slot unmapped_;
};

}  // namespace dvrprof::detail
