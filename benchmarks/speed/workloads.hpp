// The frames that the speed benchmarks profile, on either back end.
#pragma once

#include <dvrprof/detail/config.hpp>
#include <functional>
#include <optional>
#include <string>

#include "olbvh_raymarcher/renderer.hpp"

namespace speed {

enum class Pattern : std::uint8_t {
  streaming,  ///< Consecutive words, each used once: 4 sectors a request, which all miss.
  random,     ///< Any word of 16 MiB: 32 sectors a request, which miss L1.
  hot_set,    ///< Eight lines that share one set of L1: the longest runs that a sort can leave.
};

constexpr std::pair<const char*, Pattern> patterns[] = {
    {"streaming", Pattern::streaming}, {"random", Pattern::random}, {"hot_set", Pattern::hot_set}};

/// A launch in which each block draws a row of the frame, and each thread loads `steps` words.
struct Synthetic {
  static constexpr unsigned block_threads = 256;
  static constexpr unsigned table_words = 1U << 26;

  /// At a `length` of 1 a block asks for about 4096 sectors. The hot set is one of an H100.
  Synthetic(Pattern kind, unsigned rows, unsigned length);

  DVRPROF_DETAIL_HD unsigned word(unsigned thread, unsigned step) const {
    const unsigned turn = step * blocks * block_threads + thread;
    if (pattern == Pattern::streaming) return turn % table_words;
    const auto random = static_cast<unsigned>(dvrprof::detail::mix(turn));
    return pattern == Pattern::random ? random % (1U << 22)
                                      : hot_lines[random % 8] * 32 + thread % 32;
  }

  Pattern pattern;
  unsigned blocks, steps;
  unsigned hot_lines[8] = {};
};

struct Workload {
  int width, height;
  std::vector<examples::NamedBuffer> buffers;
  /// Waits for the kernel. A synthetic frame has no form without hooks.
  std::function<void(bool hooked)> render;
};

Workload make_workload(const Synthetic& synthetic);
Workload make_workload(const examples::Command& marcher);

/// Leaves a recorded frame for dvrprof::report(), with the workload's tags and no others.
void record(const Workload& workload, const dvrprof::Options& options);

}  // namespace speed
