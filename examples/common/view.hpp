// How to look at a part. Plain settings, with no CUDA types.
#pragma once

#include <array>
#include <optional>
#include <vector>

namespace examples {

/// The camera orbits the part and always frames it before zoom and pan apply.
struct View {
  int width = 512, height = 512;
  double azimuth = -40;       ///< Degrees from +x toward +y.
  double elevation = 34;      ///< Degrees above the xy plane.
  double field_of_view = 25;  ///< Degrees from top to bottom; 0 is orthographic.
  double zoom = 1;
  std::array<double, 2> pan{};  ///< Moves the camera right and up, in heights of the picture.
  int up = 2;  ///< The axis that points up. The angles are given for z, and turn with it.
};

struct TransferStop {
  double at;                   ///< From 0 to 1.
  std::array<double, 4> rgba;  ///< Colour, not premultiplied, and opacity over a reference length.
};

struct Look {
  /// The field's values at the two ends of the transfer function. By default its minimum and its
  /// 99th percentile, since stress peaks are very local.
  std::optional<std::array<double, 2>> range;
  double opacity = 1;                 ///< Scales the extinction.
  std::vector<TransferStop> stops{};  ///< Ascending from 0 to 1. Empty: the renderer's own.
};

}  // namespace examples
