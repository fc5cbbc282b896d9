// A scalar volume on a regular grid, as the host holds it.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "datasets/mesh.hpp"

namespace datasets {

using Dimensions = std::array<std::size_t, 3>;

struct VoxelGrid {
  Dimensions dims{};       ///< How many values lie along x, y and z.
  Point spacing{1, 1, 1};  ///< Positive.
  Point origin{};          ///< Of the first value, or of its cell's low corner.
  bool on_cells = false;
  std::string name = "value";
  std::vector<float> values;  ///< x runs fastest.
};

/// A dense core in two thin shells with holes, so that neighbouring rays end at different depths.
VoxelGrid make_shells();

/// Dimensions, spacing, origin, and the range and mean of the finite values, as JSON. As in VTK,
/// the dimensions count points, of which there is one more than cells.
std::string describe_as_json(const VoxelGrid& volume);

}  // namespace datasets
