// Cuts a launch into windows of rounds, so that a simulator holds only part of the trace.
#pragma once

#include <algorithm>
#include <vector>

#include "dvrprof/model/order.hpp"

namespace dvrprof::detail {

/// The part of one warp's stream that falls into a window: whole bursts, and the events that
/// follow them. A stream's first segment also has the events before its first burst.
struct Segment {
  static constexpr u32 fresh = 0xffffffffU;

  Pace pace;
  u64 first_burst;
  u32 bursts;
  u32 warp;      ///< Index into OrderedLaunch::warps.
  u32 sm, slot;  ///< As in OrderedWarp.
  u32 previous;  ///< The index of the stream's segment in the window before, or `fresh`.
  bool last;     ///< The stream ends here.
};

struct Window {
  u64 begin = 0, end = 0;         ///< Rounds.
  std::vector<Segment> segments;  ///< Sorted by SM, block and warp: the order within a round.
  u64 bursts = 0;
};

class WindowCutter {
 public:
  /// A window has at most `max_rounds` rounds. It holds at most `budget` bursts, unless a single
  /// round has more.
  WindowCutter(const OrderedLaunch& launch, u32 budget, u64 max_rounds)
      : warps_(launch.warps),
        budget_(budget),
        max_rounds_(max_rounds),
        last_round_(launch.rounds) {}

  /// The next window, valid until the call after; null at the end of the launch.
  const Window* next() {
    std::vector<Segment>& segments = window_.segments;
    for (u32 i = 0; i < segments.size(); ++i) segments[i].previous = i;
    segments.erase(std::remove_if(segments.begin(), segments.end(),
                                  [](const Segment& segment) { return segment.last; }),
                   segments.end());
    if (segments.empty() && started_ == warps_.size()) return nullptr;

    window_.begin = window_.end;
    u64 rounds = std::clamp<u64>(budget_ / (segments.size() + 1), 1, max_rounds_);
    while (rounds > 1 && !fits(window_.begin + rounds)) rounds /= 2;
    window_.end = std::min(window_.begin + rounds, last_round_ + 1);

    for (; starts_before(started_, window_.end); ++started_) {
      const OrderedWarp& warp = warps_[started_];
      segments.push_back({warp.pace, 0, 0, started_, warp.sm, warp.slot, Segment::fresh, false});
    }
    std::stable_sort(segments.begin(), segments.end(),
                     [](const Segment& a, const Segment& b) { return a.sm < b.sm; });
    window_.bursts = 0;
    for (Segment& segment : segments) {
      const u64 end = issued(segment.warp, window_.end);
      segment.first_burst += segment.bursts;
      segment.bursts = static_cast<u32>(end - segment.first_burst);
      segment.last = end == warps_[segment.warp].stream.bursts;
      window_.bursts += segment.bursts;
    }
    return &window_;
  }

 private:
  bool starts_before(u32 warp, u64 round) const {
    return warp < warps_.size() && warps_[warp].pace.start < round;
  }

  u64 issued(u32 warp, u64 round) const {
    return std::min(warps_[warp].pace.bursts_before(round), warps_[warp].stream.bursts);
  }

  bool fits(u64 end) const {
    // A new stream brings pixel events and lane state, which cost as much as a few bursts.
    constexpr u64 stream_cost = 16;
    u64 cost = 0;
    for (const Segment& segment : window_.segments) {
      cost += issued(segment.warp, end) - issued(segment.warp, window_.begin);
    }
    for (u32 warp = started_; cost <= budget_ && starts_before(warp, end); ++warp) {
      cost += issued(warp, end) + stream_cost;
    }
    return cost <= budget_;
  }

  const std::vector<OrderedWarp>& warps_;
  u64 budget_;
  u64 max_rounds_;
  u64 last_round_;  ///< The round after the launch's last burst, where an empty warp may start.
  u32 started_ = 0;
  Window window_;
};

}  // namespace dvrprof::detail
