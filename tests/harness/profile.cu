#include <dvrprof/dvrprof.hpp>

#include "harness/profile.hpp"

namespace testing {

dvrprof::Options quick_options() {
  dvrprof::Options options;
  options.gpu = "t4";
  options.ring_bytes = 16 << 20;
  return options;
}

Counts profile(int width, int height, const std::vector<Range>& tags,
               const std::function<void()>& frame, const dvrprof::Options& options) {
  for (const Range& tag : tags) dvrprof::tag(tag.name, tag.pointer, tag.bytes);
  dvrprof::begin_frame(width, height, options);
  frame();
  const Counts counts = dvrprof::report();
  for (const Range& tag : tags) dvrprof::untag(tag.name);
  return counts;
}

}  // namespace testing
