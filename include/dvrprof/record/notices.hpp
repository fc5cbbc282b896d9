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
  has_deferred = 64,      ///< See cuda/deferred.hpp.
  deferred_left = 128,    ///< The ring had no room to expand them all.
  marker_repeated = 256,  ///< A graph has run twice in one epoch.
};

constexpr const char* untagged_textures =
    "fetches from a texture with no tag are left out; call dvrprof::tag_texture before the launch";

/// `unknown_textures` is the warning for fetches from a texture that the recorder was not told of.
/// A template only so that kernels, which include this file, need not include Trace.
template <class Trace>
void add_notices(Trace& trace, u32 notices, const char* unknown_textures = untagged_textures) {
  const auto warn = [&](Notice notice, const char* text) {
    if ((notices & notice) != 0) trace.warnings.emplace_back(text);
  };
  if ((notices & region_too_large) != 0)
    trace.note_missing_work("too many warps entered the region; make Options::region smaller");
  warn(too_many_tiles, "there are too many different tiles; the rest count as outside the frame");
  warn(too_many_passes, "there are too many named launches; the rest are in no pass");
  if ((notices & untagged_texture) != 0) trace.note_missing_work(unknown_textures);
}

template <class Trace, class Location>
void warn_at(Trace& trace, const Location& where, const char* text) {
  trace.warnings.push_back(where.file + ':' + std::to_string(where.line) + ": " + text);
}

/// `lines` are those where a DVRPROF_LOAD was given no lvalue.
template <class Trace, class Lines>
void add_temporaries(Trace& trace, const Lines& lines) {
  for (const auto& line : lines) {
    warn_at(trace, line,
            "DVRPROF_LOAD was given a temporary value, such as a function's result, and recorded "
            "nothing; wrap the read itself, or use dvrprof run");
  }
}

}  // namespace dvrprof::detail
