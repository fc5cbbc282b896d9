// From a file, through its parsed grids, to a checked Mesh.
#include "common/vtk_grid.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>

namespace examples {
namespace {

/// Whether `value` is a whole number below `limit`.
bool is_index(double value, std::size_t limit) {
  return value >= 0 && value < static_cast<double>(limit) && value == std::floor(value);
}

/// How many points a cell of this VTK type lists if it is a tetrahedron, or 0 if it has no volume.
std::size_t tetrahedron_points(double type, std::size_t cell) {
  const int number = is_index(type, 256) ? static_cast<int>(type) : -1;
  if (number == 10) return 4;
  if (number == 24) return 10;  // quadratic; the corners come first
  for (const int flat :
       {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 21, 22, 23, 28, 30, 34, 35, 36, 68, 69, 70}) {
    if (number == flat) return 0;
  }
  static const std::map<int, std::string> names = {{11, "a voxel"},
                                                   {12, "a hexahedron"},
                                                   {13, "a wedge"},
                                                   {14, "a pyramid"},
                                                   {42, "a polyhedron"}};
  const auto name = names.find(number);
  throw FormatError("cell " + std::to_string(cell) + " is " +
                    (name != names.end() ? name->second : "of VTK type " + std::to_string(number)) +
                    ", and only tetrahedra are read; split the cells into tetrahedra first");
}

void add_points(const VtkGrid& grid, Mesh& mesh) {
  if (grid.coordinates.size() % 3 != 0)
    throw FormatError("the points must have three coordinates each");
  for (std::size_t i = 0; i < grid.coordinates.size(); i += 3) {
    const Point point{grid.coordinates[i], grid.coordinates[i + 1], grid.coordinates[i + 2]};
    if (!std::isfinite(point[0] + point[1] + point[2])) {
      throw FormatError("point " + std::to_string(i / 3) + " is not finite");
    }
    mesh.points.push_back(point);
  }
  if (mesh.points.size() >> 31 != 0) throw FormatError("there are 2^31 points or more");
}

/// Returns which of the grid's cells became tetrahedra.
std::vector<std::size_t> add_cells(const VtkGrid& grid, std::size_t first_point, Mesh& mesh) {
  if (grid.types.size() != grid.ends.size()) {
    throw FormatError("there are " + std::to_string(grid.ends.size()) + " cells but " +
                      std::to_string(grid.types.size()) + " cell types");
  }
  const std::size_t points = grid.coordinates.size() / 3;
  std::vector<std::size_t> kept;
  std::size_t end = 0;
  for (std::size_t cell = 0; cell < grid.ends.size(); ++cell) {
    const auto refuse = [&](const std::string& why) {
      return FormatError("cell " + std::to_string(cell) + why);
    };
    const std::size_t begin = end;
    if (!is_index(grid.ends[cell], grid.connectivity.size() + 1) ||
        grid.ends[cell] < static_cast<double>(begin)) {
      throw refuse(" has an offset outside the connectivity, or before the last cell's");
    }
    end = static_cast<std::size_t>(grid.ends[cell]);
    const std::size_t expected = tetrahedron_points(grid.types[cell], cell);
    if (expected == 0) continue;
    if (end - begin != expected) {
      throw refuse(" lists " + std::to_string(end - begin) + " points instead of " +
                   std::to_string(expected));
    }
    Tetrahedron& corners = mesh.tetrahedra.emplace_back();
    for (std::size_t i = 0; i < 4; ++i) {
      const double index = grid.connectivity[begin + i];
      if (!is_index(index, points))
        throw refuse(" names a point that is not among the " + std::to_string(points));
      corners[i] = static_cast<std::uint32_t>(first_point + static_cast<std::size_t>(index));
    }
    kept.push_back(cell);
  }
  return kept;
}

void add_array(const GridArray& array, const VtkGrid& grid, const std::vector<std::size_t>& cells,
               Mesh& mesh) {
  const std::size_t tuples = array.on_cells ? grid.ends.size() : grid.coordinates.size() / 3;
  if (array.components == 0 || array.values.size() % array.components != 0 ||
      array.values.size() / array.components != tuples) {
    throw FormatError("the array " + excerpt(array.name) + " has " +
                      std::to_string(array.values.size()) + " values for " +
                      std::to_string(tuples) + (array.on_cells ? " cells" : " points"));
  }
  auto field = std::find_if(mesh.fields.begin(), mesh.fields.end(), [&](const Field& f) {
    return f.name == array.name && f.on_cells == array.on_cells;
  });
  if (field == mesh.fields.end())
    field = mesh.fields.insert(field, {array.name, array.on_cells, {}});

  // A field that some pieces lack is NaN there.
  const std::size_t count = array.on_cells ? cells.size() : tuples;
  field->values.resize((array.on_cells ? mesh.tetrahedra.size() : mesh.points.size()) - count, NAN);
  for (std::size_t i = 0; i < count; ++i) {
    const double* const tuple = &array.values[(array.on_cells ? cells[i] : i) * array.components];
    double squares = 0;
    for (std::size_t c = 0; c < array.components; ++c) squares += tuple[c] * tuple[c];
    field->values.push_back(array.components == 1 ? tuple[0] : std::sqrt(squares));
  }
}

std::string read_file(const std::string& path) {
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw FormatError(std::strerror(errno));
  std::string bytes;
  for (std::vector<char> block(1 << 16); std::feof(file.get()) == 0;) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw FormatError(std::strerror(errno));
  }
  return bytes;
}

}  // namespace

Mesh to_mesh(const std::vector<VtkGrid>& pieces) {
  Mesh mesh;
  for (const VtkGrid& grid : pieces) {
    const std::size_t first_point = mesh.points.size();
    add_points(grid, mesh);
    const std::vector<std::size_t> cells = add_cells(grid, first_point, mesh);
    for (const GridArray& array : grid.arrays) add_array(array, grid, cells, mesh);
  }
  if (mesh.tetrahedra.empty()) throw FormatError("the file holds no tetrahedra");
  for (Field& field : mesh.fields) {
    field.values.resize(field.on_cells ? mesh.tetrahedra.size() : mesh.points.size(), NAN);
  }
  std::stable_partition(mesh.fields.begin(), mesh.fields.end(),
                        [](const Field& f) { return !f.on_cells; });
  return mesh;
}

Mesh read_mesh(const std::string& path) try {
  const std::string bytes = read_file(path);
  std::string_view file = bytes;
  if (file.substr(0, 3) == "\xef\xbb\xbf") file.remove_prefix(3);
  const std::string_view start =
      file.substr(std::min(file.find_first_not_of(" \t\r\n"), file.size()), 16);
  if (start.substr(0, 1) == "<") return to_mesh(parse_vtu(file));
  if (lower_case(start).rfind("# vtk", 0) == 0) return to_mesh({parse_legacy_vtk(file)});
  if (start.empty()) throw FormatError("the file is empty");
  if (start.substr(0, 2) == "\xff\xfe" || start.substr(0, 2) == "\xfe\xff") {
    throw FormatError("the file is UTF-16 text; save it as UTF-8");
  }
  throw FormatError("this is neither a .vtu nor a legacy .vtk file; it begins with " +
                    excerpt(start));
} catch (const FormatError& error) {
  throw std::runtime_error(path + ": " + error.what());
}

}  // namespace examples
