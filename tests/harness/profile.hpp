// Profiling for tests.
#pragma once

#include <dvrprof/options.hpp>
#include <functional>
#include <string>
#include <vector>

#include "harness/checks.hpp"
#include "harness/files.hpp"

namespace testing {

struct Range {
  std::string name;
  const void* pointer;
  std::size_t bytes;
  unsigned long long texture = 0;  ///< If it is set, the two above are ignored.
};

/// A small ring and a small GPU, since a frame's fixed cost grows with both.
dvrprof::Options quick_options();

/// A GPU with one SM, which even a small frame keeps busy.
struct SmallGpu {
  SmallGpu() {
    folder.write(
        "gpu.json",
        R"({"compute_capability": "7.5", "sms": 1, "l2_bytes": 1048576, "dram_gb_per_s": 100})");
    options.gpu = folder / "gpu.json";
  }

  ScratchFolder folder;
  dvrprof::Options options = quick_options();
};

/// Tags the ranges, profiles `frame`, and removes the tags again.
Counts profile(int width, int height, const std::vector<Range>& tags,
               const std::function<void()>& frame,
               const dvrprof::Options& options = quick_options());

/// Profiles a frame that can be repeated, and checks that the counts are the same: once in tiny
/// windows, and once by the CPU simulator, from a ring that overflows.
Counts profile_twice(int width, int height, const std::vector<Range>& tags,
                     const std::function<void()>& frame,
                     dvrprof::Options options = quick_options());

/// The maps after the way that the GPU simulator's take to the host. The CPU build has no such way.
std::vector<dvrprof::PixelMap> through_device(std::vector<dvrprof::PixelMap> maps);

}  // namespace testing
