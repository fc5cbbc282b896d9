// Decides what --live does with each frame on a GPU, so that the program keeps its frame rate.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace run {

enum class FrameUse : std::uint8_t {
  skip,
  time,     ///< It runs once, with each warp reading its clocks.
  profile,  ///< As the one frame of `dvrprof run`.
};

class FrameUses {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr Clock::duration period = std::chrono::milliseconds(100);
  /// The program runs this many times as long as it was held up, which leaves it 96% of its time.
  static constexpr int rest_factor = 24;

  /// For a frame that begins now. `requests` counts all the profiles that the user has asked for.
  FrameUse choose(Clock::time_point now, std::uint64_t requests) const {
    if (requests > served_ || (lacks_layout_ && now >= next_layout_)) return FrameUse::profile;
    return now < next_timing_ ? FrameUse::skip : FrameUse::time;
  }

  /// `requests` is what choose() was given for the frame.
  void end_profile(Clock::time_point began, Clock::time_point now, std::uint64_t requests) {
    // The first layout must not keep the user waiting for the one after a resize.
    if (lacks_layout_ && layouts_++ != 0) next_layout_ = now + rest_factor * (now - began);
    served_ = requests;
    lacks_layout_ = false;
  }

  /// `held` is the time for which the timing has held up the program.
  void end_timing(Clock::time_point began, Clock::time_point now, Clock::duration held,
                  bool fits_layout) {
    // Counting from when the frame was due gives ten a second at any frame rate above that.
    const Clock::time_point due = began - next_timing_ < period ? next_timing_ : began;
    next_timing_ = std::max(due + period, now + rest_factor * held);
    lacks_layout_ = !fits_layout;
  }

 private:
  Clock::time_point next_timing_{}, next_layout_{};
  std::uint64_t served_ = 0, layouts_ = 0;
  bool lacks_layout_ = true;
};

}  // namespace run
