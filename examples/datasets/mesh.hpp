// A tetrahedral mesh with scalar fields, as the host holds it.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace datasets {

using Point = std::array<double, 3>;
using Tetrahedron = std::array<std::uint32_t, 4>;

/// Of the finite values; NaN while there is none.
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
  ValueRange left_out{};  ///< Of the file's values on cells that the mesh lacks, such as faces.
};

struct Mesh {
  std::vector<Point> points;
  std::vector<Tetrahedron> tetrahedra;  ///< Of either orientation; some may be flat.
  std::vector<Field> fields;
};

struct Bounds {
  Point low, high;
};

/// read_mesh of input.hpp, with the default options.
Mesh read_mesh(const std::string& path);

/// A bracket with bolt holes, two lugs and a stress-like field. `detail` scales the number of cells
/// along each axis.
Mesh make_bracket(double detail = 1);

Bounds bounds_of(const std::vector<Point>& points);
double signed_volume(const std::vector<Point>& points, const Tetrahedron& corners);
double volume_of(const Mesh& mesh);

/// Each edge counts once, however many tetrahedra share it.
double mean_edge_length(const Mesh& mesh);

/// The index of `name`, in other letter case if need be. An empty name picks the first. Throws,
/// listing the names, if there is no match.
std::size_t find_field(const std::vector<std::string>& names, const std::string& name);

/// A field at the points. An empty name picks the first, or the height if there is none. A field on
/// cells is averaged over the cells at each point. Throws, listing the names, if there is no match.
Field point_field(const Mesh& mesh, const std::string& name);

/// Counts, volume, bounds and the fields' ranges, as JSON.
std::string describe_as_json(const Mesh& mesh);

}  // namespace datasets
