// Times whole frames for --live. Each launch runs once, as the variant whose warps read their
// clocks.
#pragma once

#include <future>

#include "capture/channel.hpp"
#include "capture/frames/frame_choice.hpp"
#include "capture/live/frame_uses.hpp"
#include "capture/live/timed_report.hpp"
#include "capture/process/repeats/repeats.hpp"

namespace run {

/// The frame's device must be current in each call that takes a launch or a frame.
class TimedFrames {
 public:
  using Clock = FrameUses::Clock;

  TimedFrames(const RunChannel& channel, Repeats& repeats, Twins& twins)
      : channel_(channel), repeats_(repeats), twins_(twins) {}

  /// Call wait() first.
  void set_layout(FrameLayout layout) { layout_ = std::move(layout); }

  /// Readies the timing of a launch, and returns the call that makes it. That is `plain` between
  /// two events if its warps have no place or no clocks. See FrameRange for the positions.
  Capture::Call prepare(const Kernel& kernel, const LaunchCall& given, u64 position,
                        u64 frame_start, const Capture::Call& plain);
  u64 launches() const { return used_; }

  struct Ended {
    Clock::duration held;  ///< For how long the frame's timing has held up the program.
    bool fits_layout;  ///< Otherwise the frame was drawn in another way, and has no image or map.
  };
  /// Waits for the device, and copies the clocks and the image. A thread of its own then makes the
  /// report and sends it.
  Ended send(const FrameRange& range, Buffers& buffers);
  /// Forgets the frame's launches.
  void drop() { used_ = 0, held_ = {}; }

  /// No frame can be timed while the last one is being sent.
  bool is_busy() const {
    return sending_.valid() && sending_.wait_for(Clock::duration()) != std::future_status::ready;
  }
  void wait() const {
    if (sending_.valid()) sending_.wait();
  }

 private:
  /// These are used again in each frame, since allocating would hold up the program.
  struct Slot {
    Kernel kernel{};
    Triple grid{}, block{};
    u64 position = 0;
    const PlacedLaunch* place = nullptr;
    const Variant* variant = nullptr;  ///< Null unless the launch has filled `clocks`.
    bool has_run = false;
    Stopwatch watch;
    DeviceArray<WarpClocks> clocks;
  };

  const void* clocked_function(Slot& slot, const LaunchCall& given);
  u8* pinned(u64 bytes);

  const RunChannel& channel_;
  Repeats& repeats_;
  Twins& twins_;
  FrameLayout layout_{};
  std::deque<Slot> slots_;
  u64 used_ = 0;
  Clock::duration held_{};
  void* pinned_ = nullptr;
  u64 pinned_bytes_ = 0;
  std::future<void> sending_;
};

}  // namespace run
