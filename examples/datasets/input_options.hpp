// What a caller tells the readers of meshes and volumes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "datasets/voxel_grid.hpp"

namespace datasets {

/// Of one input, with all the files that it names.
struct InputLimits {
  std::size_t bytes = std::size_t{1} << 33;
  /// Coordinates, indices and field values, as they are read and again as a mesh holds them.
  std::size_t numbers = 1 << 29;
  std::size_t tetrahedra = 1 << 24;
  std::size_t voxels = 1 << 30;  ///< Times their components.
};

/// What a volume without a header does not say.
struct RawLayout {
  std::optional<Dimensions> dims;  ///< By default from the name, as in head_64x64x32_uint16.raw.
  std::string type;                ///< Likewise, or uint8.
  bool big_endian = false;
  Point spacing{1, 1, 1};
};

struct InputOptions {
  /// A CSV with a row for each point of a mesh, or "none". By default a mesh with no field on its
  /// points takes NAMEfield.csv or NAME.csv from beside it.
  std::string fields;
  RawLayout raw;
  InputLimits limits;
};

}  // namespace datasets
