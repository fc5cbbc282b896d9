// Flags that a hook sets to tell the host about something rare, and the warnings that they become.
#pragma once

#include <string>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

enum Notice : u32 {
  region_too_large = 1,
  has_tiles = 2,
  too_many_tiles = 4,
  has_passes = 8,
  too_many_passes = 16,
  untagged_texture = 32,
  unnamed_warp = 64,      ///< A warp had no key, and its entries were discarded.
  extents_left = 128,     ///< Some extents had no room to be decoded on the GPU.
  marker_repeated = 256,  ///< A graph has run twice in one epoch.
};

constexpr const char* untagged_textures =
    "fetches from a texture with no tag are left out; call dvrprof::tag_texture before the launch";

/// Adds a warning to the trace for each notice. A template, so that kernels need not include Trace.
template <class Trace>
void add_notices(Trace& trace, u32 notices) {
  const auto warn = [&](Notice notice, const char* text) {
    if ((notices & notice) != 0) trace.warnings.emplace_back(text);
  };
  if ((notices & region_too_large) != 0)
    trace.note_missing_work("too many warps entered the region; make Options::region smaller");
  warn(too_many_tiles, "there are too many different tiles; the rest count as outside the frame");
  warn(too_many_passes, "there are too many named launches; the rest are in no pass");
  warn(marker_repeated,
       "the runs of a CUDA graph are merged into one; include <dvrprof/launch.hpp> in the file "
       "that calls cudaGraphLaunch");
  if ((notices & untagged_texture) != 0) trace.note_missing_work(untagged_textures);
}

template <class Trace, class Location>
void warn_at(Trace& trace, const Location& where, const char* text) {
  trace.warnings.push_back(where.file + ':' + std::to_string(where.line) + ": " + text);
}

/// Warns of each source line in `lines`, where a DVRPROF_LOAD was given a temporary value.
template <class Trace, class Lines>
void add_temporaries(Trace& trace, const Lines& lines) {
  for (const auto& line : lines) {
    warn_at(trace, line,
            "DVRPROF_LOAD was given a temporary value, such as a function's result, and recorded "
            "nothing; wrap the read itself, or use dvrprof run");
  }
}

}  // namespace dvrprof::detail
