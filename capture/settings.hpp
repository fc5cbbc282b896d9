// The settings that `dvrprof run` sends to the library that it loads into the program, and the
// outcome that the library sends back. Both go through a RunChannel.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "capture/pixel_layout.hpp"

namespace run {

struct RunSettings {
  bool instrumented = false;  ///< The probes call the GPU's recorder, not the emulator's.
  bool emulated = true;
  bool has_clocks = false;  ///< Times can be measured.
  bool counts = true;       ///< The GPU's counters are wanted with those.
  bool tries = false;       ///< The command is `dvrprof try`, and gets no report.
  bool is_live = false;     ///< Frame after frame is sent, for as long as the program runs.
  std::string gpu;          ///< The GPU to model, as JSON. Empty for the one in use.
  PixelRule pixels = PixelRule::automatic;
  Extent size, tile;  ///< Zeros if they are not given.
  std::string kernel;
  /// Counted from 1 among those of `kernel`. The first is 0 without --launches, and the last is 0
  /// for no end.
  std::uint64_t first_launch = 0, last_launch = 0;
  std::uint64_t frame = 0;  ///< Counted from 1. With 0 it is the second, or else the only one.
  std::uint32_t sample_period = 0;  ///< One block in this many is recorded. 0 to go by the time.
  std::string image, image_format;
  std::map<std::string, std::string> labels;
  std::uint32_t threads = 0;
  /// Where to save the trace: absolute paths, or empty. A run that has failed, or may yet, uses
  /// `partial_trace`, so that it does not replace a good trace.
  std::string saved_trace, partial_trace;

  PixelSettings pixel_settings() const {
    const auto if_given = [](Extent extent) {
      return extent.width == 0 ? std::nullopt : std::optional(extent);
    };
    return {pixels, if_given(size), if_given(tile)};
  }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunSettings, instrumented, emulated, has_clocks, counts, tries,
                                   is_live, gpu, pixels, size, tile, kernel, first_launch,
                                   last_launch, frame, sample_period, image, image_format, labels,
                                   threads, saved_trace, partial_trace)

/// A change that was tried on one kernel.
struct Tried {
  std::string change, what, kernel;
  std::string source;  ///< The lines that make it permanent.
  double seconds = 0;
  bool same_output = false;
};

/// What `dvrprof try` has found for a launch, or for the frame.
struct TryOutcome {
  double seconds = 0, spread = 0;  ///< With no change.
  std::vector<Tried> tries;
  std::set<std::string> notes;

  /// Whether it gains more than 1% and more than the spread, with the same output.
  bool wins(const Tried& tried) const {
    return tried.same_output && seconds - tried.seconds > std::max(spread, 0.01 * seconds);
  }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tried, change, what, kernel, source, seconds, same_output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TryOutcome, seconds, spread, tries, notes)

/// What the command must know of a frame of --live without reading its report.
struct LiveFrame {
  std::uint64_t number = 0;  ///< Counted from 1.
  double seconds = 0;
  bool is_measured = false;    ///< Whether `seconds` is. Otherwise it is modelled.
  bool is_profiled = false;    ///< Otherwise its report has only the image and the measured time.
  std::uint64_t requests = 0;  ///< How many profiles had been asked for when it began.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveFrame, number, seconds, is_measured, is_profiled, requests)

/// How the run ended, which the command needs in order to choose where its outputs go.
struct RunOutcome {
  /// The program failed or was interrupted before the frame's end, records were lost, or a tool of
  /// the toolkit failed.
  bool is_cut_short = false;
  /// cudaDeviceReset ended the frame. Programs also call it just before they exit with an error, so
  /// only their status says whether the frame was whole.
  bool was_reset = false;
  std::string trace_failure;  ///< Why the trace was not saved, or empty.
  TryOutcome tried{};
  LiveFrame live{};
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunOutcome, is_cut_short, was_reset, trace_failure, tried, live)

/// The formats of --image, as in frame:rgba8.
struct ImageFormat {
  const char* name;
  std::uint32_t channels, channel_bytes;
  bool planar;

  /// From one pixel to the next.
  constexpr std::uint32_t pixel_bytes() const { return channel_bytes * (planar ? 1 : channels); }
};
constexpr ImageFormat image_formats[] = {
    {"grey8", 1, 1, false},    {"rgb8", 3, 1, false},    {"rgba8", 4, 1, false},
    {"grey32f", 1, 4, false},  {"rgb32f", 3, 4, false},  {"rgba32f", 4, 4, false},
    {"planar32f", 3, 4, true}, {"rgba16f", 4, 2, false}, {"grey64f", 1, 8, false}};

}  // namespace run
