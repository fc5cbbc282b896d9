#include "capture/progress.hpp"

#include "capture/channel.hpp"

namespace run {

void set_activity(const std::string& activity) try {
  static const auto& channel = *new RunChannel(RunChannel::inherited_address());
  channel.set_activity(activity);
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
  // `dvrprof run` has ended, so there is nobody to show the activity to.
}

CountedActivity::CountedActivity(std::string activity, std::uint64_t steps)
    : activity_(std::move(activity)), steps_(steps) {
  set_activity(activity_ + ", 0%");
}

void CountedActivity::finish_step() {
  const std::uint64_t before = finished_++, percent = (before + 1) * 100 / steps_;
  if (percent == before * 100 / steps_) return;
  set_activity(percent == 100 ? "" : activity_ + ", " + std::to_string(percent) + '%');
}

}  // namespace run
