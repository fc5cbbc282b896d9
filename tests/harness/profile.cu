#include <dvrprof/dvrprof.hpp>

#include "harness/profile.hpp"

#ifdef __CUDACC__
#include <dvrprof/simulate/cuda/maps.cuh>
#endif

namespace testing {

dvrprof::Options quick_options() {
  dvrprof::Options options;
  options.gpu = "t4";
  options.ring_bytes = 16 << 20;
  return options;
}

Counts profile(int width, int height, const std::vector<Range>& tags,
               const std::function<void()>& frame, const dvrprof::Options& options) {
  for (const Range& tag : tags) {
    if (tag.texture == 0) dvrprof::tag(tag.name, tag.pointer, tag.bytes);
    if (tag.texture != 0) dvrprof::tag_texture(tag.name, tag.texture);
  }
  dvrprof::begin_frame(width, height, options);
  frame();
  const Counts counts = dvrprof::report();
  for (const Range& tag : tags) dvrprof::untag(tag.name);
  return counts;
}

Counts profile_twice(int width, int height, const std::vector<Range>& tags,
                     const std::function<void()>& frame, dvrprof::Options options) {
  options.window_requests = 1;
  Counts counts = profile(width, height, tags, frame, options);
  options.window_requests = 1 << 20;
  options.ring_bytes = 1;
  options.simulator = dvrprof::Simulator::cpu;
  check_same_counts(profile(width, height, tags, frame, options), counts);
  return counts;
}

std::vector<dvrprof::PixelMap> through_device(std::vector<dvrprof::PixelMap> maps) {
#ifdef __CUDACC__
  using namespace dvrprof::detail;
  using namespace dvrprof::detail::gpu_sim;
  std::vector<u64> counts;
  for (dvrprof::PixelMap& map : maps) {
    counts.insert(counts.end(), map.begin(), map.end());
    counts.resize(divide_up(counts.size(), map_page_pixels) * map_page_pixels);
    map = dvrprof::PixelMap(map.size());
  }
  Workspace space;
  const auto pages = static_cast<u32>(counts.size() / maps.size() / map_page_pixels);
  download_maps({space.upload(counts), static_cast<u32>(maps.size()), pages}, maps, 2, space);
#endif
  return maps;
}

}  // namespace testing
