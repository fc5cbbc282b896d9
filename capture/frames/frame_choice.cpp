#include "capture/frames/frame_choice.hpp"

#include "dvrprof/report/text.hpp"

namespace run {

void FrameChoice::end_frame(u64 last) {
  if (frame_ == wanted_ && last >= start_ && !last_) last_ = last;
}

void FrameChoice::see_launch(SeenLaunch launch) {
  launch.position = picked_ + 1;
  const std::optional<u64> start = last_ ? std::nullopt : finder_.see_launch(launch);
  if (!start || *start <= start_) return;
  if (frame_ == 1 && finder_.first_start() < *start)
    start_ = std::max(start_, finder_.first_start());
  end_frame(*start - 1);
  has_next_begun_ = last_.has_value();
  if (!last_) begin_frame(*start);
}

void FrameChoice::begin_frame(u64 start) {
  ++frame_;
  start_before_ = std::exchange(start_, start);
}

void FrameChoice::want_next() {
  const u64 last = std::exchange(last_, std::nullopt).value_or(picked_);
  launches_before_ = last + 1 - start_;
  wanted_ = frame_ + (picked_ == last ? 1 : 2);
  if (std::exchange(has_next_begun_, false)) begin_frame(last + 1);
}

void FrameChoice::see_read_back(u64 address, u64 bytes) {
  if (finder_.see_read_back(address, bytes)) end_frame(picked_);
}

void FrameChoice::see_clear(u64 address, u64 bytes) {
  if (finder_.see_clear(address, bytes)) end_frame(picked_);
}

void FrameChoice::see_begin_frame() {
  if (declared_at_ == 0) declared_at_ = picked_ + 1;
}

bool FrameChoice::may_record_after(u64 launches) const {
  return !is_over() && (finds_frames() ? frame_ + launches + 1 >= wanted_
                                       : picked_ + launches + 1 >= settings_.first_launch);
}

bool FrameChoice::is_over() const {
  if (finds_frames()) return last_.has_value();
  return settings_.last_launch != 0 && picked_ >= settings_.last_launch;
}

FrameRange FrameChoice::range() const {
  if (!finds_frames()) return {};
  const bool is_empty = picked_ < start_;
  FrameRange range{is_empty ? start_before_ : start_, last_.value_or(picked_),
                   frame_ - (is_empty && frame_ > 1 ? 1 : 0)};
  range.may_have_set_up = frame_ == 1 && !last_ && settings_.kernel.empty();
  range.declared_at = declared_at_;
  return range;
}

std::string FrameChoice::shortfall() const {
  using dvrprof::detail::grouped;
  if (finds_frames() && range().number < settings_.frame) {
    return "the last frame was number " + grouped(range().number) + ", and --frame asked for " +
           grouped(settings_.frame);
  }
  if (picked_ >= settings_.last_launch) return "";
  return "there were only " + grouped(picked_) + " launches, and --launches asked for " +
         grouped(settings_.last_launch);
}

}  // namespace run
