// Reads the mesh and volume formats of docs/examples.md. The format is detected from the content,
// and errors name the file and the line or byte.
#pragma once

#include <string>

#include "datasets/input_options.hpp"
#include "datasets/mesh.hpp"
#include "datasets/voxel_grid.hpp"

namespace datasets {

/// Reads a mesh. Other cell shapes, and the voxels of a volume, are split into tetrahedra.
Mesh read_mesh(const std::string& path, const InputOptions& options = {});

/// Reads a regular volume. `field` picks one of a VTK file's arrays, by default the first.
VoxelGrid read_volume(const std::string& path, const std::string& field = "",
                      const InputOptions& options = {});

}  // namespace datasets
