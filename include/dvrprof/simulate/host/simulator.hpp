// Replays a trace on the host. SMs share nothing but L2, so each thread takes one SM at a time, and
// only the few records that reach L2 are brought into one order.
//
// Most totals depend on no cache, and most sectors hit L1. So records are counted as they are
// unpacked, L1 is replayed while they are still in the processor's cache, and only the misses are
// kept until L2 has been replayed. Work that needs no order is left to the second walk.
#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "dvrprof/detail/parallel.hpp"
#include "dvrprof/simulate/host/charging.hpp"
#include "dvrprof/simulate/host/miss_queue.hpp"
#include "dvrprof/simulate/host/misses.hpp"
#include "dvrprof/simulate/host/unpack.hpp"

namespace dvrprof::detail {

class HostSimulator {
 public:
  /// The whole trace must be on the host.
  explicit HostSimulator(const Replay& replay)
      : counters_(replay, index_streams(replay.trace.host)),
        shared_(replay, counters_),
        threads_(thread_count(replay.options.threads)),
        l2_(shared_.l2, threads_) {
    for (u32 i = 0; i < replay.gpu.sms; ++i)
      sms_.push_back({HostL1(replay.l1_depth()), EvictionHistory(shared_.history_layout),
                      L2Queue(l2_.slices(), replay.wiring().near_partition(i))});
    if (replay.warm_l2 != nullptr) l2_.fill(*replay.warm_l2);
  }

  /// Replays only until the warps of Replay::watched have ended, and gives only their misses.
  void watch() && { replay_launches(shared_.replay.watched->size()); }

  Counters run() && {
    replay_launches(~u64{0});
    if (shared_.replay.warm_l2 != nullptr) counters_.l2 = l2_.contents();
    forget_history();
    for (Worker& worker : workers_) worker.tallies.add_to(counters_);
    workers_.clear();
    sms_.clear();
    attribute_on_host(shared_, counters_, threads_);
    parallel_for(threads_, shared_.replay.allocations(), [&](u64 i) {
      turn_misses_into_hits(static_cast<u32>(i));
      fill_bins(i);
    });
    return std::move(counters_);
  }

 private:
  /// One thread's totals and scratch memory. The thread may be given any SM.
  struct Worker {
    Worker(HostReplay& shared, Counters& counters)
        : tallies(shared.replay, counters, shared.uses), unpacker(shared, tallies) {}

    Tallies tallies;
    Unpacker unpacker;
    Scratch<L1Miss> misses;
    HostL2::Buffers l2;
  };

  /// Stops once that many watched warps have ended.
  void replay_launches(u64 awaited) {
    const WatchedWarps* const watched = shared_.replay.watched;
    for_each_launch(
        counters_.launches, shared_.replay.options,
        [&](const OrderedLaunch& launch, const auto& note_bursts) {
          if (awaited == 0) return;
          begin_launch(launch);
          WindowCutter cutter(launch, window_bursts(launch, shared_.replay.options),
                              max_window_rounds);
          while (const Window* window = cutter.next()) {
            replay_window(*window);
            note_bursts(window->bursts);
            for (std::size_t i = 0; watched != nullptr && i < window->segments.size(); ++i) {
              const Segment& segment = window->segments[i];
              if (segment.last)
                awaited -= watched->count(launch.warps[segment.warp].stream.key.bits);
            }
            if (awaited == 0) return;
          }
          end_launch(launch);
        },
        [&](u32 pass) {
          if (awaited == 0) return;
          for (Worker& worker : workers_) {
            worker.tallies.end_pass(pass, shared_.replay, counters_);
            worker.unpacker.end_pass();
          }
          shared_.uses.end_run();
        });
  }

  void begin_launch(const OrderedLaunch& launch) {
    shared_.l1 = shared_.replay.l1(launch);
    shared_.warps.clear();
    shared_.warps.resize(launch.warps.size());
    shared_.launch = &launch;
    shared_.trips.assign(shared_.replay.trips(launch), {});
    shared_.warp_sums.assign(launch.warps.size(), {});
    shared_.warp_places.assign(launch.warps.size(), {});
    for (Sm& sm : sms_) sm.l1.empty();
    forget_history();
  }

  void end_launch(const OrderedLaunch& launch) {
    std::map<u32, LoopTally> sums;
    LaunchDemands demands{{}, {}, std::move(shared_.warp_sums), {}, std::move(shared_.warp_places)};
    for (Worker& worker : workers_) {
      worker.tallies.end_launch(demands);
      for (const auto& [loop, tally] : std::exchange(worker.tallies.loops, {})) sums[loop] += tally;
    }
    for (const auto& [loop, tally] : sums)
      counters_.add_loop(shared_.replay, launch, loop, tally, shared_.trips);
    counters_.costs.end_launch(launch, demands);
  }

  void forget_history() {
    for (Sm& sm : sms_) sm.history = EvictionHistory(shared_.history_layout);
    counters_.history_kept = !shared_.history_size.is_exceeded();
    if (counters_.history_kept) shared_.history_size.entries = 0;
  }

  /// Calls body(worker, i) for i in [0, count).
  template <class Body>
  void with_workers(u32 threads, u64 count, const Body& body) {
    while (workers_.size() < std::min<u64>(threads, count + 1))
      workers_.emplace_back(shared_, counters_);
    std::atomic<u32> next{0};
    parallel_workers(threads, count,
                     [&] { return [&, worker = &workers_[next++]](u64 i) { body(*worker, i); }; });
  }

  void replay_l1(const Window& window, Sm& sm, Worker& worker) {
    // Other SMs have pushed this one's tables out of the processor's cache.
    sm.l1.prepare(shared_.l1, sm.records);
    sm.history.prepare(sm.misses.size());
    sm.missed_runs.clear();
    sm.misses.clear();
    sm.l2.clear();
    worker.unpacker.unpack(window, sm, [&](SmAccesses& accesses) {
      sm.l1.replay(accesses, shared_.l1, worker.tallies, worker.misses);
      MissQueuer(shared_, accesses, sm, worker.tallies).queue(worker.misses);
    });
  }

  void replay_window(const Window& window) {
    busy_.clear();
    std::vector<L2Queue*> queues;
    for (const Segment& segment : window.segments) {
      Sm& sm = sms_[segment.sm];
      if (busy_.empty() || busy_.back() != &sm) {
        busy_.push_back(&sm);
        queues.push_back(&sm.l2);
        sm.segments = &segment;
        sm.segment_count = 0;
        sm.records = 0;
      }
      ++sm.segment_count;
      const Stream& stream = shared_.launch->warps[segment.warp].stream;
      sm.records += divide_up(stream.records, stream.bursts + 1) * (segment.bursts + 1);
    }
    // A small window is replayed on one thread, since starting more would take longer.
    const u32 threads = window.bursts < 1024 ? 1 : threads_;
    with_workers(threads, busy_.size(),
                 [&](Worker& worker, u64 i) { replay_l1(window, *busy_[i], worker); });
    with_workers(threads, l2_.slices(), [&](Worker& worker, u64 slice) {
      l2_.replay(static_cast<u32>(slice), queues, window.end - window.begin, worker.l2);
    });
    with_workers(threads, busy_.size(),
                 [&](Worker& worker, u64 i) { count_misses(*busy_[i], shared_, worker.tallies); });
  }

  void turn_misses_into_hits(u32 allocation) {
    const PixelMap& sectors = counters_.maps[MapIndex::of(Count::sectors, allocation)];
    PixelMap& map = counters_.maps[MapIndex::of(Count::l1_hits, allocation)];
    for (std::size_t first = 0; first < map.size(); first += PixelMap::page_pixels) {
      if (MapPages::of(sectors)[first / PixelMap::page_pixels].empty()) continue;
      const std::size_t end = std::min(map.size(), first + PixelMap::page_pixels);
      for (std::size_t i = first; i < end; ++i) map.set(i, l1_hits_from(sectors[i], map[i]));
    }
  }

  void fill_bins(u64 allocation) {
    const Cells& cells = counters_.cells[allocation];
    BinUse* const bins = &counters_.bins[allocation * BinUse::max_bins];
    for (u32 cell = cells.first; cells.bins != 0 && cell != cells.first + cells.count; ++cell)
      cells.add_to_bin(cell, shared_.uses.in_frame(cell), bins, PlainAdd{});
  }

  Counters counters_;
  HostReplay shared_;
  u32 threads_;
  HostL2 l2_;
  std::vector<Sm> sms_;
  std::vector<Sm*> busy_;
  std::deque<Worker> workers_;
};

inline Counters simulate_on_host(const Replay& replay) { return HostSimulator(replay).run(); }

}  // namespace dvrprof::detail
