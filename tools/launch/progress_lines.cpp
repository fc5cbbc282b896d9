#include "tools/launch/progress_lines.hpp"

#include <algorithm>
#include <cstdio>

#include "io/text.hpp"

namespace tools {
namespace {

void print_progress(const std::function<std::string()>& current, const std::future<void>& stop) {
  using namespace std::chrono;
  const steady_clock::time_point start = steady_clock::now();
  for (milliseconds pause = 2s; stop.wait_for(pause) == std::future_status::timeout;) {
    const std::string activity = current();
    const auto elapsed = duration_cast<seconds>(steady_clock::now() - start);
    pause = activity.empty() ? 250ms : std::clamp<milliseconds>(elapsed / 2, 2s, 30s);
    if (!activity.empty())
      std::fprintf(stderr, "dvrprof: %s (%d s)\n", io::printable(activity).c_str(),
                   static_cast<int>(elapsed.count()));
  }
}

}  // namespace

ProgressLines::ProgressLines(std::function<std::string()> activity)
    : printer_(std::async(std::launch::async, print_progress, std::move(activity),
                          stop_.get_future())) {}

}  // namespace tools
