// VTK's 3D cell types, and their decomposition into tetrahedra.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "datasets/mesh.hpp"

namespace datasets {

/// A cell's faces, each as a list of corner numbers in order around the face.
using CellFaces = std::vector<std::vector<std::uint8_t>>;
/// The point indices of a cell's corners. Higher-order cells list their corners first.
using CellCorners = std::array<std::uint32_t, 12>;

struct CellShape {
  const CellFaces* faces;
  std::size_t corners;
  std::size_t points;  ///< Points listed per cell; 0 if that depends on the cell's order.
};

constexpr int vtk_voxel = 11;

/// The shape for a VTK cell type, or null for vertices, lines and faces. For an unsupported type it
/// throws a FormatError whose message the caller must prefix with "cell N".
const CellShape* shape_of(double vtk_type);

/// Appends the cell's tetrahedra without adding points. Neighbouring cells split their common face
/// along the same diagonal, even if each has its own copy of the face's points.
void split_cell(const CellShape& shape, const CellCorners& corners,
                const std::vector<Point>& points, std::vector<Tetrahedron>& tetrahedra);

}  // namespace datasets
