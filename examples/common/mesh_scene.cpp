#include "common/mesh_scene.hpp"

#include <algorithm>
#include <stdexcept>

namespace examples {
namespace {

std::array<double, 2> default_range(std::vector<double> values) {
  values.erase(
      std::remove_if(values.begin(), values.end(), [](double v) { return !std::isfinite(v); }),
      values.end());
  if (values.empty())
    throw std::runtime_error("the field has no finite value; choose another with --field");
  std::sort(values.begin(), values.end());
  const double least = values.front();
  const double most = values.back();
  if (least == most) return {least - std::abs(least) - 1, most + std::abs(most) + 1};
  const double percentile = values[(values.size() - 1) * 99 / 100];
  return {least, percentile > least ? percentile : most};
}

}  // namespace

Scene make_scene(const datasets::Mesh& mesh, const datasets::Field& field, const Look& look) {
  const datasets::Bounds box = datasets::bounds_of(mesh.points);
  const double diagonal =
      std::hypot(box.high[0] - box.low[0], box.high[1] - box.low[1], box.high[2] - box.low[2]);
  const double edge = datasets::mean_edge_length(mesh);
  if (!std::isnormal(edge) || !std::isfinite(diagonal))
    throw std::runtime_error("the mesh has no usable extent");
  const double scale = std::ldexp(1.0, -std::ilogb(diagonal));

  Scene scene{{},
              {},
              {},
              sample_stops(look.stops.empty() ? default_stops() : look.stops, look.opacity),
              static_cast<float>(edge * scale)};
  for (const datasets::Point& point : mesh.points) {
    const auto centred = [&](int axis) {
      return static_cast<float>((point[axis] - (box.low[axis] + box.high[axis]) / 2) * scale);
    };
    scene.vertices.push_back({centred(0), centred(1), centred(2)});
  }
  for (const datasets::Tetrahedron& t : mesh.tetrahedra)
    scene.tetrahedra.push_back({t[0], t[1], t[2], t[3]});
  const auto [low, high] = look.range ? *look.range : default_range(field.values);
  if (low == high) throw std::runtime_error("the two ends of --range must differ");
  for (const double value : field.values)
    scene.scalars.push_back(static_cast<float>((value - low) / (high - low)));
  return scene;
}

std::vector<double> used_values(const datasets::Mesh& mesh, const datasets::Field& field) {
  std::vector<double> values(field.values.size());
  for (const datasets::Tetrahedron& corners : mesh.tetrahedra) {
    for (const std::uint32_t corner : corners) values[corner] = field.values[corner];
  }
  return values;
}

}  // namespace examples
