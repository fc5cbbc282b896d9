// A tetrahedral mesh with scalar fields, in host memory.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace datasets {

using Point = std::array<double, 3>;
using Tetrahedron = std::array<std::uint32_t, 4>;

/// The minimum and maximum of the finite values added; NaN until there is one.
struct ValueRange {
  double least = NAN, most = NAN;

  void add(double value) {
    if (!std::isfinite(value)) return;
    if (!(least <= value)) least = value;
    if (!(most >= value)) most = value;
  }
};

struct Field {
  std::string name;
  bool on_cells = false;
  std::vector<double> values;  ///< One for each point, or for each tetrahedron.
  ValueRange left_out{};       ///< The range of values on cells that were dropped, such as faces.
};

struct Mesh {
  std::vector<Point> points;
  std::vector<Tetrahedron> tetrahedra;  ///< Either orientation is allowed, and so is zero volume.
  std::vector<Field> fields;
};

struct Bounds {
  Point low, high;
};

/// Generates the built-in bracket, with a made-up stress field. `detail` scales the number of cells
/// along each axis.
Mesh make_bracket(double detail = 1);

Bounds bounds_of(const std::vector<Point>& points);
double signed_volume(const std::vector<Point>& points, const Tetrahedron& corners);
double volume_of(const Mesh& mesh);

/// The mean length of the mesh's edges. An edge counts once, however many tetrahedra share it.
double mean_edge_length(const Mesh& mesh);

/// The index of `name` in `names`, ignoring letter case if there is no exact match. An empty name
/// picks the first. Throws, listing the names, if there is no match.
std::size_t find_field(const std::vector<std::string>& names, const std::string& name);

/// The named field as point values; a cell field is averaged over the cells around each point. An
/// empty name picks the first field, or z if there is none. Throws for an unknown name.
Field point_field(const Mesh& mesh, const std::string& name);

/// Counts, volume, bounds and the fields' ranges, as JSON.
std::string describe_as_json(const Mesh& mesh);

}  // namespace datasets
