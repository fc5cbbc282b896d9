// Opens the meshes and volumes of docs/formats.md. The format is told from the content, and errors
// name the file and the line or byte.
#pragma once

#include <array>
#include <string>

#include "datasets/input_options.hpp"
#include "datasets/mesh.hpp"
#include "datasets/voxel_grid.hpp"

namespace datasets {

/// Cells of other shapes, and the voxels of a volume, are split into tetrahedra.
Mesh read_mesh(const std::string& path, const InputOptions& options);

/// `field` picks one of a VTK file's arrays, by default the first.
VoxelGrid read_volume(const std::string& path, const std::string& field = "",
                      const InputOptions& options = {});

}  // namespace datasets
