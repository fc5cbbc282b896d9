#include "datasets/formats/cell_shapes.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "datasets/formats/numbers.hpp"

namespace datasets {
namespace {

/// The faces of a prism whose corners are one polygon and then the opposite one, in the same order.
CellFaces prism_faces(std::uint8_t sides) {
  CellFaces faces(2);
  for (std::uint8_t i = 0; i < sides; ++i) {
    const auto next = static_cast<std::uint8_t>((i + 1) % sides);
    const auto above = [&](std::uint8_t corner) {
      return static_cast<std::uint8_t>(corner + sides);
    };
    faces[0].push_back(i);
    faces[1].push_back(above(i));
    faces.push_back({i, next, above(next), above(i)});
  }
  return faces;
}

const std::map<int, CellShape>& solid_shapes() {
  static const CellFaces tetrahedron = {{0, 1, 2}, {0, 1, 3}, {0, 2, 3}, {1, 2, 3}};
  static const CellFaces pyramid = {{0, 1, 2, 3}, {0, 1, 4}, {1, 2, 4}, {2, 3, 4}, {3, 0, 4}};
  static const CellFaces voxel = {{0, 1, 3, 2}, {4, 5, 7, 6}, {0, 1, 5, 4},
                                  {2, 3, 7, 6}, {0, 2, 6, 4}, {1, 3, 7, 5}};
  static const CellFaces wedge = prism_faces(3);
  static const CellFaces hexahedron = prism_faces(4);
  static const CellFaces five_sided = prism_faces(5);
  static const CellFaces six_sided = prism_faces(6);
  // clang-format off
  static const std::map<int, CellShape> shapes = {
      // Keyed by VTK cell type. Linear cells:
      {10, {&tetrahedron, 4, 4}}, {vtk_voxel, {&voxel, 8, 8}}, {12, {&hexahedron, 8, 8}},
      {13, {&wedge, 6, 6}}, {14, {&pyramid, 5, 5}}, {15, {&five_sided, 10, 10}},
      {16, {&six_sided, 12, 12}},
      // Quadratic cells:
      {24, {&tetrahedron, 4, 10}}, {25, {&hexahedron, 8, 20}}, {26, {&wedge, 6, 15}},
      {27, {&pyramid, 5, 13}}, {29, {&hexahedron, 8, 27}}, {31, {&wedge, 6, 12}},
      {32, {&wedge, 6, 18}}, {33, {&hexahedron, 8, 24}}, {37, {&pyramid, 5, 19}},
      // Lagrange and Bezier cells, of any order:
      {71, {&tetrahedron, 4, 0}}, {72, {&hexahedron, 8, 0}}, {73, {&wedge, 6, 0}},
      {74, {&pyramid, 5, 0}}, {78, {&tetrahedron, 4, 0}}, {79, {&hexahedron, 8, 0}},
      {80, {&wedge, 6, 0}}, {81, {&pyramid, 5, 0}}};
  // clang-format on
  return shapes;
}

}  // namespace

const CellShape* shape_of(double vtk_type) {
  const int type = is_index(vtk_type, 256) ? static_cast<int>(vtk_type) : -1;
  if (const auto solid = solid_shapes().find(type); solid != solid_shapes().end())
    return &solid->second;
  for (const int flat :
       {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 21, 22, 23, 28, 30, 34, 35, 36, 68, 69, 70, 75, 76, 77}) {
    if (type == flat) return nullptr;
  }
  if (type != 41 && type != 42)
    throw FormatError(" is of type " + spell_number(vtk_type) + ", which is not a cell of VTK's");
  throw FormatError(
      std::string(type == 42 ? " is a polyhedron" : " is a convex point set") +
      ", which is not read; VTK splits such cells: python3 -c \"import vtk; "
      "r = vtk.vtkXMLUnstructuredGridReader(); r.SetFileName('IN.vtu'); "
      "t = vtk.vtkDataSetTriangleFilter(); t.SetInputConnection(r.GetOutputPort()); "
      "w = vtk.vtkXMLUnstructuredGridWriter(); w.SetInputConnection(t.GetOutputPort()); "
      "w.SetFileName('OUT.vtu'); w.Write()\"");
}

// Each face is triangulated as a fan from its lexicographically smallest corner, so both cells that
// share it agree. The cell's smallest corner is the apex, joined to the triangles of all faces that
// do not contain it. The other faces then come out as fans from the apex, as they must.
void split_cell(const CellShape& shape, const CellCorners& corners,
                const std::vector<Point>& points, std::vector<Tetrahedron>& tetrahedra) {
  if (shape.corners == 4) {
    tetrahedra.push_back({corners[0], corners[1], corners[2], corners[3]});
    return;
  }
  const auto precedes = [&](std::uint32_t a, std::uint32_t b) {
    return std::tie(points[a], a) < std::tie(points[b], b);
  };
  const std::uint32_t apex =
      *std::min_element(corners.begin(), corners.begin() + shape.corners, precedes);
  for (const auto& face : *shape.faces) {
    // Drop repeated corners, which a degenerate cell such as a wedge stored as a hexahedron has.
    std::array<std::uint32_t, 6> ring{};
    std::size_t size = 0;
    for (const std::uint8_t corner : face) {
      if (std::count(ring.data(), ring.data() + size, corners[corner]) == 0)
        ring[size++] = corners[corner];
    }
    std::uint32_t* const end = ring.data() + size;
    std::rotate(ring.data(), std::min_element(ring.data(), end, precedes), end);
    for (std::size_t i = 2; i < size && ring[0] != apex; ++i)
      tetrahedra.push_back({apex, ring[0], ring[i - 1], ring[i]});
  }
}

}  // namespace datasets
