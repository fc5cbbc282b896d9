// A trace apart from the program that made it: saved, imported or generated.
#pragma once

#include <dvrprof/report.hpp>
#include <dvrprof/session/tags.hpp>
#include <dvrprof/simulate/counters.hpp>
#include <string>

#include "io/input_file.hpp"

namespace tools {

using dvrprof::detail::u32;
using dvrprof::detail::u64;

struct StoredFrame {
  /// `given` supplies the budgets of the trace, and the other options until a reader knows better.
  explicit StoredFrame(const dvrprof::Options& given = {});

  /// `watched` is as in Replay.
  dvrprof::Report replay(dvrprof::detail::WatchedWarps* watched = nullptr) const;
  /// These two take dvrprof's own trace files.
  void load(io::InputFile& file);
  void save(const std::string& path) const;

  dvrprof::Options options;
  dvrprof::detail::Trace trace;  ///< All on the host.
  dvrprof::detail::TagTable tags;
  dvrprof::Gpu gpu;
  u32 width = 1, height = 1;
  std::string backend = "import";
  // These two are as in a report.
  dvrprof::PixelMap image;
  std::map<std::string, std::string> sources;
};

}  // namespace tools
