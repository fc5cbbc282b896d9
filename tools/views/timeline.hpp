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

/// From X,Y.
Pixel parse_pixel(const std::string& text);

/// One burst, or blocks of code that the same lanes executed on end.
struct TimelineStep {
  /// Where an access was served.
  enum Place : std::uint8_t { no_access, l1, l2, dram, to_l2, host };

  u32 lanes = 0;
  u32 own_lanes = 0;  ///< Those that work for the pixel just then, whether they are active or not.
  double cycles = 0;  ///< Its modelled serial time.
  std::string line, scope;
  std::string action;  ///< Such as "load", or "12 instructions".

  // Only for an access.
  Place nearest = no_access;  ///< `l1` for a load, and `to_l2` for a store or an atomic.
  /// The lanes of a load that have a sector from there.
  u32 l2_lanes = 0, dram_lanes = 0, host_lanes = 0;
  std::string buffer;  ///< The pixel's own; or the lowest lane's, if the pixel is idle.
  /// In bytes, or with no tag an address. A trace has only the address of each sector's lowest
  /// lane. If that is not the pixel's, this is where the sector begins.
  u64 offset = 0;
  bool offset_is_own = false;

  bool is_idle() const { return (lanes & own_lanes) == 0; }
  /// The furthest place that served any of these lanes.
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
  u32 own_lanes;  ///< Those of all its steps.
  std::vector<TimelineStep> steps;

  /// The modelled cycles of its steps, or of only those in which the pixel is idle.
  double cycles(bool only_idle = false) const;
};

struct FollowedPixels {
  dvrprof::Report report;  ///< Of the whole frame, folded.
  std::vector<Timeline> timelines;
};

/// Replays the frame. Throws if a pixel lies outside it.
FollowedPixels follow_pixels(const CapturedFrame& frame, const std::vector<Pixel>& pixels);

std::string print_timelines(const FollowedPixels& followed);

}  // namespace tools
