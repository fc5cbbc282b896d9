// What the warps of single pixels did, step by step.
#pragma once

#include <dvrprof/report.hpp>
#include <string>
#include <vector>

#include "tools/readers/open_trace.hpp"

namespace tools {

struct Pixel {
  u32 x, y;
};

/// Parses a --pixel argument, "X,Y". Throws if it is malformed.
Pixel parse_pixel(const std::string& text);

/// One step of a warp: a burst, or consecutive basic blocks that the same lanes executed.
struct TimelineStep {
  /// Where an access was served.
  enum Place : std::uint8_t { no_access, l1, l2, dram, to_l2, host };

  u32 lanes = 0;
  u32 own_lanes = 0;  ///< Mask of the lanes that work for the pixel, active or not.
  double cycles = 0;  ///< The step's modelled serial time.
  std::string line, scope;
  std::string action;  ///< Such as "load", or "12 instructions".

  // The remaining members are set only for a memory access.
  Place nearest = no_access;  ///< `l1` for a load, and `to_l2` for a store or an atomic.
  /// Masks of a load's lanes that had a sector served by L2, by DRAM and by host memory.
  u32 l2_lanes = 0, dram_lanes = 0, host_lanes = 0;
  std::string buffer;  ///< The allocation that the pixel accessed or, if idle, its warp did.
  /// The byte offset in `buffer`, or the address if untagged. A trace keeps only the address of
  /// each sector's lowest lane. If that lane is not the pixel's, this is the sector's start.
  u64 offset = 0;
  bool offset_is_own = false;

  bool is_idle() const { return (lanes & own_lanes) == 0; }
  /// The slowest level of memory that served any lane in the mask `some`.
  Place place_of(u32 some) const {
    if ((some & host_lanes) != 0) return host;
    return (some & dram_lanes) != 0 ? dram : (some & l2_lanes) != 0 ? l2 : nearest;
  }
};

/// One stretch in which lanes of one warp worked for the pixel.
struct Timeline {
  Pixel pixel;
  std::string pass;
  u32 block, warp;
  u32 own_lanes;  ///< The union of its steps' `own_lanes`.
  std::vector<TimelineStep> steps;

  /// The modelled cycles of its steps, or of only those in which the pixel is idle.
  double cycles(bool only_idle = false) const;
};

struct FollowedPixels {
  dvrprof::Report report;  ///< The whole frame's report, after fold_breakdowns().
  std::vector<Timeline> timelines;
};

/// Replays the frame, and returns the pixels' timelines. Throws if a pixel lies outside the frame.
FollowedPixels follow_pixels(const CapturedFrame& frame, const std::vector<Pixel>& pixels);

/// The same timelines as text. It replays no more of the frame than they depend on.
std::string print_timelines(const CapturedFrame& frame, const std::vector<Pixel>& pixels);

}  // namespace tools
