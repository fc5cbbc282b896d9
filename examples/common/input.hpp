// Opens the meshes and volumes of docs/formats.md. The format is told from the content, and errors
// name the file and the place.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "common/mesh.hpp"
#include "common/voxel_grid.hpp"

namespace examples {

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

/// Cells of other shapes, and the voxels of a volume, are split into tetrahedra.
Mesh read_mesh(const std::string& path, const InputOptions& options);

/// `field` picks one of a VTK file's arrays, by default the first.
VoxelGrid read_volume(const std::string& path, const std::string& field = "",
                      const InputOptions& options = {});

}  // namespace examples
