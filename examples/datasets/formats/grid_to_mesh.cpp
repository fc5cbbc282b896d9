// Validates the parsed pieces of a VTK grid, and joins them into one tetrahedral Mesh.
#include <algorithm>
#include <cmath>
#include <map>

#include "datasets/formats/cell_shapes.hpp"
#include "datasets/formats/vtk_grid.hpp"

namespace datasets {
namespace {

/// VTK's array of ghost flags. Bit 0 marks a cell duplicated from another piece, and bit 5 a hidden
/// one.
constexpr std::string_view ghost_array = "vtkGhostType";
constexpr unsigned duplicate_or_hidden = 1 | 32;

class MeshBuilder {
 public:
  explicit MeshBuilder(Source& source) : source_(source) {}

  void add_piece(const VtkGrid& grid) {
    first_point_ = mesh_.points.size();
    first_tetrahedron_ = mesh_.tetrahedra.size();
    cell_ends_.clear();
    if (grid.lattice) check_splits(*grid.lattice, source_.limits);
    add_points(grid);
    const std::size_t cells = grid.lattice ? product(grid.lattice->cells()) : grid.ends.size();
    ghosts_ = nullptr;
    for (const GridArray& array : grid.arrays) {
      check_length(array, array.on_cells ? cells : points());
      if (array.on_cells && array.name == ghost_array) ghosts_ = &array.values;
    }
    if (grid.lattice) {
      add_lattice_cells(*grid.lattice);
    } else {
      add_listed_cells(grid);
    }
    for (const GridArray& array : grid.arrays) {
      if (array.name != ghost_array) add_array(array);
    }
  }

  Mesh finish() {
    if (mesh_.tetrahedra.empty())
      throw FormatError("the file holds no tetrahedra and no other solid cells");
    for (Field& field : mesh_.fields) {
      pad(field, field.on_cells ? mesh_.tetrahedra.size() : mesh_.points.size());
      if (field.on_cells && fields_.count({field.name, false}) != 0) field.name += " (cells)";
    }
    std::stable_partition(mesh_.fields.begin(), mesh_.fields.end(),
                          [](const Field& field) { return !field.on_cells; });
    return std::move(mesh_);
  }

 private:
  /// The number of points in the current piece.
  std::size_t points() const { return mesh_.points.size() - first_point_; }

  void add_point(const Point& point) {
    if (!std::isfinite(point[0] + point[1] + point[2]))
      throw FormatError("point " + std::to_string(points()) + " is not finite");
    mesh_.points.push_back(point);
  }

  void add_points(const VtkGrid& grid) {
    const Numbers& listed = grid.coordinates;
    const std::size_t count = grid.lattice ? product(grid.lattice->points) : listed.size() / 3;
    source_.claim(count, 3);
    if ((first_point_ + count) >> 31 != 0) throw FormatError("there are 2^31 points or more");
    if (grid.lattice && grid.lattice->kind != Lattice::Kind::curvilinear) {
      add_lattice_points(*grid.lattice);
      return;
    }
    if (listed.size() != count * 3) {
      throw FormatError("the grid needs " + std::to_string(count) + " points, but has " +
                        std::to_string(listed.size() / 3));
    }
    for (std::size_t i = 0; i < listed.size(); i += 3)
      add_point({listed[i], listed[i + 1], listed[i + 2]});
  }

  void add_lattice_points(const Lattice& lattice) {
    std::array<Numbers, 3> ticks = lattice.ticks;
    for (int axis = 0; axis < 3; ++axis) {
      if (lattice.kind == Lattice::Kind::image) {
        ticks[axis].resize(lattice.points[axis]);
        auto index = static_cast<double>(lattice.first[axis]);
        for (double& tick : ticks[axis])
          tick = lattice.origin[axis] + lattice.spacing[axis] * index++;
      } else if (ticks[axis].size() != lattice.points[axis]) {
        throw FormatError("the grid needs " + std::to_string(lattice.points[axis]) + ' ' +
                          "xyz"[axis] + " coordinates, but has " +
                          std::to_string(ticks[axis].size()));
      }
    }
    for (const double z : ticks[2]) {
      for (const double y : ticks[1]) {
        for (const double x : ticks[0]) add_point({x, y, z});
      }
    }
  }

  /// Adds a cell's tetrahedra, unless it is a ghost or has no volume (`shape` is null).
  void add_cell(const CellShape* shape, const CellCorners& corners) {
    const double ghost = ghosts_ == nullptr ? 0 : (*ghosts_)[cell_ends_.size()];
    const bool skipped =
        is_index(ghost, 256) && (static_cast<unsigned>(ghost) & duplicate_or_hidden) != 0;
    if (shape != nullptr && !skipped) split_cell(*shape, corners, mesh_.points, mesh_.tetrahedra);
    if (mesh_.tetrahedra.size() > source_.limits.tetrahedra) {
      throw FormatError("the mesh passes the limit of " +
                        std::to_string(source_.limits.tetrahedra) + " tetrahedra");
    }
    cell_ends_.push_back(mesh_.tetrahedra.size());
  }

  void add_lattice_cells(const Lattice& lattice) {
    const Dimensions& size = lattice.points;
    const Dimensions cells = lattice.cells();
    const bool flat = *std::min_element(size.begin(), size.end()) == 1;
    const CellShape* const voxel = flat ? nullptr : shape_of(vtk_voxel);
    for (std::size_t cell = 0; cell < product(cells); ++cell) {
      CellCorners corners{};
      for (std::size_t i = 0; i < 8; ++i) {
        const std::size_t x = cell % cells[0] + (i & 1);
        const std::size_t y = cell / cells[0] % cells[1] + (i >> 1 & 1);
        const std::size_t z = cell / cells[0] / cells[1] + (i >> 2);
        corners[i] = static_cast<std::uint32_t>(first_point_ + (z * size[1] + y) * size[0] + x);
      }
      add_cell(voxel, corners);
    }
  }

  void add_listed_cells(const VtkGrid& grid) {
    if (grid.types.size() != grid.ends.size()) {
      throw FormatError("there are " + std::to_string(grid.ends.size()) + " cells but " +
                        std::to_string(grid.types.size()) + " cell types");
    }
    for (std::size_t cell = 0; cell < grid.ends.size(); ++cell) {
      CellCorners corners{};
      const CellShape* const shape = read_cell(grid, cell, corners);
      add_cell(shape, corners);
    }
  }

  /// Validates a cell, fills `corners` and returns its shape. Earlier cells must be validated
  /// first.
  const CellShape* read_cell(const VtkGrid& grid, std::size_t cell, CellCorners& corners) const
      try {
    const auto begin = static_cast<std::size_t>(cell == 0 ? 0 : grid.ends[cell - 1]);
    if (!is_index(grid.ends[cell], grid.connectivity.size() + 1) ||
        grid.ends[cell] < static_cast<double>(begin)) {
      throw FormatError(" has an offset outside the connectivity, or before the last cell's");
    }
    const std::size_t count = static_cast<std::size_t>(grid.ends[cell]) - begin;
    const CellShape* const shape = shape_of(grid.types[cell]);
    if (shape == nullptr) return nullptr;
    if (shape->points == 0 ? count < shape->corners : count != shape->points) {
      throw FormatError(" lists " + std::to_string(count) + " points instead of " +
                        std::to_string(std::max(shape->points, shape->corners)));
    }
    for (std::size_t i = 0; i < count; ++i) {
      const double index = grid.connectivity[begin + i];
      if (!is_index(index, points())) {
        throw FormatError(" names a point, " + spell_number(index) + ", that is not among the " +
                          std::to_string(points()));
      }
      if (i < shape->corners)
        corners[i] = static_cast<std::uint32_t>(first_point_ + static_cast<std::size_t>(index));
    }
    return shape;
  } catch (const FormatError& error) {
    throw FormatError("cell " + std::to_string(cell) + error.what());
  }

  /// Extends a field to `size` values with NaN, for the pieces that lack it.
  void pad(Field& field, std::size_t size) {
    source_.claim(size - std::min(size, field.values.size()));
    field.values.resize(size, NAN);
  }

  void add_array(const GridArray& array) {
    const auto [entry, fresh] =
        fields_.emplace(std::pair(array.name, array.on_cells), mesh_.fields.size());
    if (fresh) mesh_.fields.push_back({array.name, array.on_cells, {}});
    Field& field = mesh_.fields[entry->second];
    pad(field, array.on_cells ? mesh_.tetrahedra.size() : mesh_.points.size());
    std::size_t next = array.on_cells ? first_tetrahedron_ : first_point_;
    for (std::size_t i = 0; i * array.components < array.values.size(); ++i) {
      const double value = scalar_of(&array.values[i * array.components], array.components);
      const std::size_t end = array.on_cells ? cell_ends_[i] : next + 1;
      if (next == end) field.left_out.add(value);
      for (; next < end; ++next) field.values[next] = value;
    }
  }

  Source& source_;
  Mesh mesh_;
  std::map<std::pair<std::string, bool>, std::size_t> fields_;  // index by (name, on_cells)

  // The state of the piece that is being added.
  std::size_t first_point_ = 0, first_tetrahedron_ = 0;
  std::vector<std::size_t> cell_ends_;  // for each cell, the index after its last tetrahedron
  const Numbers* ghosts_ = nullptr;
};

}  // namespace

void check_splits(const Lattice& lattice, const InputLimits& limits) {
  const std::size_t tetrahedra = 6 * product(lattice.cells());
  if (tetrahedra <= limits.tetrahedra) return;
  throw FormatError("a grid of " + spell_dimensions(lattice.points) + " points makes " +
                    std::to_string(tetrahedra) + " tetrahedra, and the limit is " +
                    std::to_string(limits.tetrahedra) +
                    (lattice.kind == Lattice::Kind::image ? "; raycast renders it as it is" : ""));
}

Mesh to_mesh(const std::vector<VtkGrid>& pieces, Source& source) {
  MeshBuilder builder(source);
  for (const VtkGrid& grid : pieces) at_location(grid.location, [&] { builder.add_piece(grid); });
  return builder.finish();
}

}  // namespace datasets
