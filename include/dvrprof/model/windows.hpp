// Cuts a launch into windows of rounds, so that a simulator holds only part of the trace.
#pragma once

#include <algorithm>
#include <vector>

#include "dvrprof/model/order.hpp"

namespace dvrprof::detail {

/// The part of one warp's stream that falls into a window: whole bursts, and the events that
/// follow them. A stream's first segment also has the events before its first burst.
struct Segment {
  Pace pace;
  u64 first_burst;
  u32 bursts;
  u32 warp;      ///< Index into OrderedLaunch::warps.
  u32 sm, slot;  ///< As in OrderedWarp.
  bool last;     ///< This is the last segment of the warp's stream.

  DVRPROF_DETAIL_HD constexpr bool is_first() const { return first_burst == 0; }
};

struct Window {
  u64 begin = 0, end = 0;         ///< The rounds from `begin` up to `end`.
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
    return next([](const Window& /*window*/) { return true; });
  }

  /// Like next(), but halves the window's rounds until accept(window) is true or one round is left.
  template <class Accept>
  const Window* next(const Accept& accept) {
    going_on_.clear();
    for (const Segment& segment : window_.segments) {
      if (!segment.last) going_on_.push_back(segment);
    }
    if (going_on_.empty() && started_ == warps_.size()) return nullptr;

    window_.begin = window_.end;
    u64 rounds = std::clamp<u64>(budget_ / (going_on_.size() + 1), 1, max_rounds_);
    while (rounds > 1 && !fits(window_.begin + rounds)) rounds /= 2;
    rounds = std::min(rounds, last_round_ + 1 - window_.begin);
    while (!accept(cut_at(window_.begin + rounds)) && rounds > 1) rounds /= 2;
    started_ += static_cast<u32>(window_.segments.size() - going_on_.size());
    return &window_;
  }

 private:
  const Window& cut_at(u64 end) {
    window_.end = end;
    std::vector<Segment>& segments = window_.segments = going_on_;
    for (u32 i = started_; starts_before(i, end); ++i)
      segments.push_back({warps_[i].pace, 0, 0, i, warps_[i].sm, warps_[i].slot, false});
    std::stable_sort(segments.begin(), segments.end(),
                     [](const Segment& a, const Segment& b) { return a.sm < b.sm; });
    window_.bursts = 0;
    for (Segment& segment : segments) {
      const u64 bursts = issued(segment.warp, end);
      segment.first_burst += segment.bursts;
      segment.bursts = static_cast<u32>(bursts - segment.first_burst);
      segment.last = bursts == warps_[segment.warp].stream.bursts;
      window_.bursts += segment.bursts;
    }
    return window_;
  }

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
    for (const Segment& segment : going_on_) {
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
  u64 last_round_;   ///< The round after the launch's last burst, where an empty warp may start.
  u32 started_ = 0;  ///< The number of warps that have had a segment.
  std::vector<Segment> going_on_;  ///< The previous window's segments whose streams have not ended.
  Window window_;
};

}  // namespace dvrprof::detail
