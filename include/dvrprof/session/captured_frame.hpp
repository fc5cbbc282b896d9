// A recorded frame, whatever recorded it: hooks, rewritten PTX, the emulator or another tracer.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/pixel_map.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

struct Counters;
struct Replay;

/// All that analyse() needs to make a report. A recorder writes into `trace`.
struct CapturedFrame {
  /// `given` sets the trace's budgets of memory and disk. The trace starts with site 0, which
  /// stands for every source line that has no site of its own.
  explicit CapturedFrame(const Options& given = {}) : options(given), trace(given) {
    trace.sites.resize(1);
  }

  Options options;
  Trace trace;
  std::vector<Tag> tags;                 ///< The named buffers. No two overlap.
  Gpu gpu = find_gpu(default_gpu_name);  ///< The GPU to model.
  u32 width = 1, height = 1;
  PixelMap image;  ///< The rendered frame as 0xRRGGBB, or empty.
  /// The back end's name, for display only. To learn what was recorded, use `coverage`.
  std::string backend;
  Coverage coverage;

  /// True if this process ran the frame, so that analyse() can find and hash its source files.
  bool ran_in_this_process = false;
  /// The source files' digests, if another process ran the frame. See ReportData::sources.
  std::map<std::string, std::string> sources;

  /// The GPU simulator, if the caches are to be simulated there. Null selects the host's.
  Counters (*simulate_on_gpu)(const Replay&) = nullptr;
  /// Moves any part of the trace that is in device memory into `trace.host`.
  std::function<void()> move_to_host = [] {};
};

}  // namespace dvrprof::detail
