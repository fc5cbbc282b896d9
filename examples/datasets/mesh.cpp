#include "datasets/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "io/words.hpp"

namespace datasets {

Bounds bounds_of(const std::vector<Point>& points) {
  Bounds box{points.at(0), points.at(0)};
  for (const Point& point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      box.low[axis] = std::min(box.low[axis], point[axis]);
      box.high[axis] = std::max(box.high[axis], point[axis]);
    }
  }
  return box;
}

double signed_volume(const std::vector<Point>& points, const Tetrahedron& corners) {
  std::array<Point, 3> e{};
  for (int i = 0; i < 3; ++i) {
    for (int axis = 0; axis < 3; ++axis)
      e[i][axis] = points[corners[i + 1]][axis] - points[corners[0]][axis];
  }
  return (e[0][0] * (e[1][1] * e[2][2] - e[1][2] * e[2][1]) -
          e[0][1] * (e[1][0] * e[2][2] - e[1][2] * e[2][0]) +
          e[0][2] * (e[1][0] * e[2][1] - e[1][1] * e[2][0])) /
         6;
}

double volume_of(const Mesh& mesh) {
  double sum = 0;
  for (const Tetrahedron& corners : mesh.tetrahedra)
    sum += std::abs(signed_volume(mesh.points, corners));
  return sum;
}

double mean_edge_length(const Mesh& mesh) {
  std::vector<std::uint64_t> edges;
  edges.reserve(mesh.tetrahedra.size() * 6);
  for (Tetrahedron corners : mesh.tetrahedra) {
    std::sort(corners.begin(), corners.end());
    for (int a = 0; a < 4; ++a) {
      for (int b = a + 1; b < 4; ++b) {
        if (corners[a] != corners[b]) edges.push_back(std::uint64_t{corners[a]} << 32 | corners[b]);
      }
    }
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  double sum = 0;
  for (const std::uint64_t edge : edges) {
    const Point& a = mesh.points[edge >> 32];
    const Point& b = mesh.points[edge & 0xffffffff];
    sum += std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
  }
  return edges.empty() ? 0 : sum / static_cast<double>(edges.size());
}

std::size_t find_field(const std::vector<std::string>& names, const std::string& name) {
  if (name.empty() && !names.empty()) return 0;
  auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    found = std::find_if(names.begin(), names.end(), [&](const std::string& other) {
      return io::lower_case(other) == io::lower_case(name);
    });
  }
  if (found != names.end()) return found - names.begin();
  std::string list;
  for (const std::string& other : names) list += (list.empty() ? "\"" : ", \"") + other + '"';
  throw std::runtime_error("the input has no field \"" + name + "\"; it has " +
                           (list.empty() ? "none, so leave out --field" : list));
}

Field point_field(const Mesh& mesh, const std::string& name) {
  if (name.empty() && mesh.fields.empty()) {
    Field height{"height", false, {}};
    for (const Point& point : mesh.points) height.values.push_back(point[2]);
    return height;
  }
  std::vector<std::string> names;
  for (const Field& field : mesh.fields) names.push_back(field.name);
  const Field* const field = &mesh.fields[find_field(names, name)];
  if (!field->on_cells) return *field;

  Field averaged{field->name, false, std::vector<double>(mesh.points.size())};
  std::vector<std::uint32_t> cells(mesh.points.size());
  for (std::size_t i = 0; i < mesh.tetrahedra.size(); ++i) {
    if (!std::isfinite(field->values[i])) continue;
    for (const std::uint32_t corner : mesh.tetrahedra[i]) {
      averaged.values[corner] += field->values[i];
      ++cells[corner];
    }
  }
  for (std::size_t i = 0; i < cells.size(); ++i) {
    averaged.values[i] = cells[i] == 0 ? NAN : averaged.values[i] / cells[i];
  }
  return averaged;
}

std::string describe_as_json(const Mesh& mesh) {
  auto fields = nlohmann::json::object();
  for (const Field& field : mesh.fields) {
    if (fields.contains(field.name)) continue;
    ValueRange range = field.left_out;
    for (const double value : field.values) range.add(value);
    fields[field.name] = {{"min", range.least}, {"max", range.most}};
  }
  const Bounds box = bounds_of(mesh.points);
  const nlohmann::json json = {
      {"points", mesh.points.size()},
      {"tetrahedra", mesh.tetrahedra.size()},
      {"volume", volume_of(mesh)},
      {"bounds", {box.low[0], box.high[0], box.low[1], box.high[1], box.low[2], box.high[2]}},
      {"fields", fields}};
  return json.dump(2, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace datasets
