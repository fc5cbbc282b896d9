// Decides which launches are recorded, and when the report's frame is over.
#pragma once

#include "capture/frames/frame_finder.hpp"
#include "capture/settings.hpp"

namespace run {

/// The launches of a frame. A launch's *position* is its number among those that --kernel picks,
/// counted from 1.
struct FrameRange {
  u64 first = 1, last = ~u64{0};
  u64 number = 0;  ///< Counted from 1. It is 0 if --launches gave the range.
  /// The program drew only this frame, so its first launches may set up the scene.
  bool may_have_set_up = false;
  u64 declared_at = 0;  ///< The position at which it first called begin_frame, or 0.
};

/// Nothing tells whether a frame will be the last, and a frame shows only after its first launches
/// that it has begun. So the frame before the wanted one is recorded too.
class FrameChoice {
 public:
  explicit FrameChoice(const RunSettings& settings)
      : settings_(settings), wanted_(settings.frame != 0 ? settings.frame : 2) {}

  bool finds_frames() const { return settings_.first_launch == 0; }

  // If finds_frames(), call these with all that the program does: see FrameFinder.
  void see_launch(SeenLaunch launch);
  void see_read_back(u64 address, u64 bytes);
  void see_clear(u64 address, u64 bytes);
  void see_begin_frame();

  /// Whether the next picked launch is to be recorded.
  bool records_next() const { return may_record_after(0); }
  /// Whether one may be, after that many others. Each of those may begin a frame.
  bool may_record_after(u64 launches) const;
  /// Counts a picked launch, and returns its position.
  u64 count_launch() { return ++picked_; }
  /// Takes back the last one, which has failed.
  void withdraw() { --picked_; }
  u64 picked() const { return picked_; }

  bool is_over() const;
  FrameRange range() const;
  /// For --live, once the frame is over: wants the next one that has not yet begun.
  void want_next();
  /// Whether the wanted frame has as many launches by now as the one before want_next() had.
  bool is_as_long_as_before() const {
    return frame_ == wanted_ && picked_ + 1 - start_ == launches_before_;
  }
  /// If the program ends now: a sentence on what was asked for and did not come, or nothing.
  std::string shortfall() const;

 private:
  void begin_frame(u64 start);
  void end_frame(u64 last);

  const RunSettings& settings_;
  FrameFinder finder_;
  u64 wanted_;  ///< The frame's number.
  u64 picked_ = 0, declared_at_ = 0, launches_before_ = 0;
  /// The current frame, its first position, and that of the frame before. Only frames with picked
  /// launches count.
  u64 frame_ = 1, start_ = 1, start_before_ = 1;
  std::optional<u64> last_;      ///< The wanted frame's last position, once it has ended.
  bool has_next_begun_ = false;  ///< It was ended by a launch of the next frame.
};

}  // namespace run
