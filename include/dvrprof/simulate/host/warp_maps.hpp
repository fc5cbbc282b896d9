// Fills the maps whose counts depend on no cache. They need no order, so this is done in the second
// walk, which has one warp's sums in the processor's cache from the start of its stream to the end.
#pragma once

#include "dvrprof/model/rules.hpp"
#include "dvrprof/simulate/host/state.hpp"

namespace dvrprof::detail {

class WarpMaps {
 public:
  WarpMaps(const HostReplay& shared, LanePixels& pixels) : shared_(shared), pixels_(pixels) {}

  LaneSums<Per::sector>& sectors() { return sectors_; }

  /// Counts the requests of a burst of loads, whose records together have `lanes`. Consecutive
  /// bursts with the same lanes and owner are summed first, and added to the lanes once.
  void add_requests(const Record& head, Side owner, u32 lanes) {
    if (lanes != waiting_.lanes || owner != waiting_.owner ||
        waiting_.bursts == LaneSums<Per::request>::most_additions) {
      add_waiting_requests();
      waiting_.lanes = lanes;
      waiting_.owner = owner;
    }
    ++waiting_.bursts;
    waiting_.amounts.add<Subset::maps>(count_request(head));
    warp_requests_.add(owner, count_warp_request(head));
  }

  void add_execution(const Record& event) {
    const Execution execution = Execution::of(event);
    const BlockFacts block = shared_.blocks[execution.block];
    const u32 first_map = shared_.replay.first_code_map();
    executions_.open(first_map, 1, pixels_)
        .add(pixels_.leaders_of(event.lanes), count_execution(event, block));
    if (block.branch_map == BlockFacts::no_map) return;
    events_.add(MapIndex::of_branch(first_map, block.branch_map), event.lanes,
                count_branch(count_bits(event.lanes), execution.value), pixels_);
  }

  __attribute__((noinline)) void add_counted_event(const Record& event) {
    const EventTarget target = shared_.replay.events.targets[event.site()];
    if (target.kind != event.kind()) return;
    count_event(event, [&](const auto& amounts) {
      events_.add(target.first_map, event.lanes, amounts, pixels_);
    });
  }

  /// Moves all sums to the maps. Call it before a lane changes its pixel, and when a stream ends.
  void flush() {
    add_waiting_requests();
    events_.flush(pixels_);
    warp_requests_.flush(pixels_);
    requests_.flush(pixels_);
    sectors_.flush(pixels_);
    executions_.flush(pixels_);
  }

 private:
  struct Requests {
    u32 lanes, bursts;
    Side owner;
    Amounts<Per::request> amounts;
  };

  void add_waiting_requests() {
    if (waiting_.bursts == 0) return;
    requests_.open(waiting_.owner, waiting_.bursts, pixels_)
        .add(pixels_.leaders_of(waiting_.lanes), waiting_.amounts);
    waiting_ = {};
  }

  const HostReplay& shared_;
  LanePixels& pixels_;
  Requests waiting_{};
  WarpSums warp_requests_;
  LaneSums<Per::request> requests_{4};
  LaneSums<Per::sector> sectors_{32};
  LaneSums<Per::execution> executions_{1};
  EventSums events_;
};

}  // namespace dvrprof::detail
