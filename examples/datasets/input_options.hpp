// Options and size limits for reading meshes and volumes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "datasets/voxel_grid.hpp"

namespace datasets {

/// Size limits for one input, including all the files that it refers to.
struct InputLimits {
  std::size_t bytes = std::size_t{1} << 33;
  /// Coordinates, indices and field values. Each counts when it is parsed and again in the mesh.
  std::size_t numbers = 1 << 29;
  std::size_t tetrahedra = 1 << 24;
  std::size_t voxels = 1 << 30;  ///< Each component of a voxel counts as one.
};

/// The layout of a raw volume, which has no header to give it.
struct RawLayout {
  std::optional<Dimensions> dims;  ///< By default from the name, as in head_64x64x32_uint16.raw.
  std::string type;                ///< By default from the name too, or else uint8.
  bool big_endian = false;
  Point spacing{1, 1, 1};
};

struct InputOptions {
  /// The path of a CSV with a row per mesh point, or "none". If empty, a mesh with no point field
  /// uses NAMEfield.csv or NAME.csv from its folder.
  std::string fields;
  RawLayout raw;
  InputLimits limits;
};

}  // namespace datasets
