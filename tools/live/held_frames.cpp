#include "tools/live/held_frames.hpp"

#include <filesystem>

#include "tools/launch/delivery.hpp"

namespace tools {

dvrprof::Report HeldFrame::load(WantedMaps maps) const {
  dvrprof::Report loaded = parse_report(report, maps);
  add_missing_work(omissions, loaded);
  return loaded;
}

void HeldFrames::add(const FramePtr& frame) {
  constexpr std::size_t most_times = 300;
  const run::LiveFrame& facts = frame->outcome.live;
  std::unique_lock lock(mutex_);
  by_number_[facts.number] = latest_ = frame;
  if (facts.is_profiled) last_profiled_ = frame;
  for (auto known = by_number_.begin(); known != by_number_.end();)
    known = known->second.expired() ? by_number_.erase(known) : std::next(known);
  if (facts.is_measured == is_measured_) times_.emplace_back(facts.number, facts.seconds);
  if (times_.size() > most_times) times_.pop_front();
  if (facts.requests <= served_) return;
  lock.unlock();
  write(frame);
  lock.lock();
  served_ = facts.requests;
}

void HeldFrames::set_remark(std::string remark) {
  const std::lock_guard lock(mutex_);
  remark_ = std::move(remark);
}

FramePtr HeldFrames::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

FramePtr HeldFrames::last_profiled() const {
  const std::lock_guard lock(mutex_);
  return last_profiled_;
}

FramePtr HeldFrames::find(std::uint64_t number) const {
  const std::lock_guard lock(mutex_);
  const auto known = by_number_.find(number);
  return known == by_number_.end() ? nullptr : known->second.lock();
}

void HeldFrames::save(std::uint64_t number) {
  FramePtr frame = find(number);
  // Without a GPU every frame is profiled, and the latest is as good as the next.
  if (!frame && !is_measured_) frame = latest();
  if (frame && frame->outcome.live.is_profiled) return write(frame);
  const std::lock_guard lock(mutex_);
  if (requests_ > served_) return;
  request_profile_();
  ++requests_;
}

/// It never replaces a file, since an earlier run may have saved a frame of the same number.
void HeldFrames::write(const FramePtr& frame) {
  const std::uint64_t number = frame->outcome.live.number;
  std::unique_lock lock(mutex_);
  failure_.clear();
  if (saved_.count(number) == 0) {
    lock.unlock();
    std::string path = path_beside(output_, std::to_string(number)), failure;
    try {
      for (int copy = 2; std::filesystem::is_symlink(path) || std::filesystem::exists(path); ++copy)
        path = path_beside(output_, std::to_string(number) + '-' + std::to_string(copy));
      save_report(frame->load(WantedMaps::all), path);
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
    lock.lock();
    failure_ = failure;
    if (!failure.empty()) return;
    saved_[number] = {frame, path};
  }
  last_saved_ = number;
}

std::vector<std::string> HeldFrames::saved_paths() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> paths;
  for (const auto& [number, saved] : saved_) paths.push_back(saved.path);
  return paths;
}

dvrprof::detail::Json HeldFrames::status() const {
  using dvrprof::detail::Json;
  const std::lock_guard lock(mutex_);
  Json saved = Json::array();
  for (const auto& [number, own] : saved_)
    saved.push_back(
        {{"number", number}, {"name", std::filesystem::path(own.path).filename().string()}});
  return {{"latest", latest_ ? latest_->outcome.live.number : 0},
          {"is_measured", is_measured_},
          {"times", times_},
          {"saved", saved},
          {"last_saved", last_saved_},
          {"is_saving", requests_ > served_},
          {"failure", failure_},
          {"remark", remark_}};
}

}  // namespace tools
