// VTK's solid cells, and how they become tetrahedra.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "datasets/mesh.hpp"

namespace datasets {

/// Each face lists its corners in order around it.
using CellFaces = std::vector<std::vector<std::uint8_t>>;
/// Indices of points. Cells of a higher order list their corners first.
using CellCorners = std::array<std::uint32_t, 12>;

struct CellShape {
  const CellFaces* faces;
  std::size_t corners;
  std::size_t points;  ///< How many the cell lists; 0 if that depends on its order.
};

constexpr int vtk_voxel = 11;

/// Null for points, lines and faces. Throws a FormatError, which continues "cell 7", for a solid
/// that is not read.
const CellShape* shape_of(double vtk_type);

/// Appends the cell's tetrahedra. It adds no point, and two cells cut a face that they share along
/// the same diagonal, even if each has its own copy of the face's points.
void split_cell(const CellShape& shape, const CellCorners& corners,
                const std::vector<Point>& points, std::vector<Tetrahedron>& tetrahedra);

}  // namespace datasets
