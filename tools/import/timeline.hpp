// What the warps of single pixels did, step by step.
#pragma once

#include <string>
#include <vector>

#include "tools/import/stored_frame.hpp"

namespace tools {

struct Pixel {
  u32 x, y;
};

/// From X,Y.
Pixel parse_pixel(const std::string& text);

/// One burst, or blocks of code that the same lanes executed on end.
struct TimelineStep {
  /// Where an access was served.
  enum Place : std::uint8_t { no_access, l1, l2, dram, to_l2 };

  u32 lanes = 0;
  double cycles = 0;  ///< Its modelled serial time.
  std::string line, scope;
  std::string action;  ///< Such as "load", or "12 instructions".
  /// The furthest, for the pixel's own lanes; or for the warp, if those are idle.
  Place place = no_access;
  // Only for an access.
  std::string buffer;
  u64 offset = 0;  ///< Of the lowest lane in the pixel's sector. With no tag, its address.
};

/// One stretch in which lanes of one warp worked for the pixel.
struct Timeline {
  Pixel pixel;
  std::string pass;
  u32 block, warp;
  u32 own_lanes;
  std::vector<TimelineStep> steps;
};

/// Replays the frame. Throws if a pixel lies outside it.
std::vector<Timeline> follow_pixels(const StoredFrame& frame, const std::vector<Pixel>& pixels);

std::string print_timelines(const std::vector<Timeline>& timelines);

}  // namespace tools
