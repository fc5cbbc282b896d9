// Tells `dvrprof run` what the library is doing, for its lines of progress. Any thread may call.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace run {

/// `activity` is like "assembling march". An empty one means that only the program is working.
void set_activity(const std::string& activity);

/// An activity with a known number of steps, which is shown with a percentage.
class CountedActivity {
 public:
  CountedActivity(std::string activity, std::uint64_t steps);

  void finish_step();

 private:
  const std::string activity_;
  const std::uint64_t steps_;
  std::atomic<std::uint64_t> finished_{0};
};

}  // namespace run
