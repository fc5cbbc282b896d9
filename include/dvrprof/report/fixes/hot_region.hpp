// Finds the part of the image in which most of a finding's cost lies.
#pragma once

#include <array>

#include "dvrprof/detail/config.hpp"
#include "dvrprof/options.hpp"
#include "dvrprof/pixel_map.hpp"

namespace dvrprof::detail {

/// Calls visit(x, y, count) for each pixel that is not zero, row by row.
template <class Visit>
void for_each_nonzero_pixel(const PixelMap& map, u32 width, const Visit& visit) {
  u32 y = 0;
  u64 row_begin = 0;
  MapPages::for_each_nonzero(map, [&](u64 pixel, u64 count) {
    for (; pixel - row_begin >= width; row_begin += width) ++y;
    visit(static_cast<u32>(pixel - row_begin), y, count);
  });
}

/// Adds up weights in a grid of 16 by 16 cells over the frame.
class HotRegion {
 public:
  HotRegion(u32 width, u32 height) : width_(width), height_(height) {}

  /// Adds each pixel's count, times `factor`.
  void add(const PixelMap& map, double factor = 1) {
    // A run is the part of one row that lies in one cell. Only its start needs a division.
    u64 run_end = 0, in_run = 0;
    double* sum = sums_.data();
    MapPages::for_each_nonzero(map, [&](u64 pixel, u64 count) {
      if (pixel >= run_end) {
        *sum += factor * static_cast<double>(in_run);
        in_run = 0;
        const u64 y = pixel / width_, column = pixel % width_ * cells / width_;
        sum = &sums_[y * cells / height_ * cells + column];
        run_end = y * width_ + edge(column + 1, width_);
      }
      in_run += count;
    });
    *sum += factor * static_cast<double>(in_run);
  }

  /// The rectangle of a quarter of the frame's width and height that has the most weight. It is
  /// empty if none has any.
  Region find() const {
    Region region;
    double most = 0;
    for (u32 top = 0; top + span <= cells; ++top) {
      for (u32 left = 0; left + span <= cells; ++left) {
        double sum = 0;
        for (u32 i = 0; i < span * span; ++i)
          sum += sums_[(top + i / span) * cells + left + i % span];
        if (sum <= most) continue;
        most = sum;
        region = {edge(left, width_), edge(top, height_),
                  edge(left + span, width_) - edge(left, width_),
                  edge(top + span, height_) - edge(top, height_)};
      }
    }
    return region;
  }

 private:
  static constexpr u32 cells = 16, span = 4;

  /// The coordinate of a cell's first pixel, along an axis that is `side` pixels long.
  static u32 edge(u64 cell, u32 side) { return static_cast<u32>(divide_up(cell * side, cells)); }

  u32 width_, height_;
  std::array<double, std::size_t{cells} * cells> sums_{};
};

}  // namespace dvrprof::detail
