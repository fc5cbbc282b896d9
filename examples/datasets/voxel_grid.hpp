// A scalar volume on a regular grid, in host memory.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "datasets/mesh.hpp"

namespace datasets {

using Dimensions = std::array<std::size_t, 3>;

struct VoxelGrid {
  Dimensions dims{};       ///< The number of values along x, y and z.
  Point spacing{1, 1, 1};  ///< The distance between values along each axis; always positive.
  Point origin{};          ///< The position of the first value, or of its cell's low corner.
  bool on_cells = false;
  std::string name = "value";
  std::vector<float> values;  ///< x varies fastest, then y.
};

/// Generates the built-in volume: a dense core inside two thin perforated shells, so that
/// neighbouring rays end at different depths.
VoxelGrid make_shells();

/// Dimensions, spacing, origin, and the range and mean of the finite values, as JSON. As in VTK,
/// dimensions count points, so for cell data they are one more than `dims`.
std::string describe_as_json(const VoxelGrid& volume);

}  // namespace datasets
