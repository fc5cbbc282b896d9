#include "datasets/mesh_order.hpp"

#include <algorithm>
#include <numeric>

namespace datasets {
namespace {

/// The points' indices, sorted along the Morton curve through their bounding box.
std::vector<std::uint32_t> morton_order(const std::vector<Point>& points) {
  constexpr int bits = 20;
  const Bounds box = bounds_of(points);
  std::vector<std::uint64_t> codes;
  for (const Point& point : points) {
    std::uint64_t code = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double fraction = (point[axis] - box.low[axis]) / (box.high[axis] - box.low[axis]);
      const auto cell = static_cast<std::uint64_t>(fraction > 0 ? fraction * ((1 << bits) - 1) : 0);
      for (int bit = 0; bit < bits; ++bit) code |= (cell >> bit & 1) << (3 * bit + 2 - axis);
    }
    codes.push_back(code);
  }
  std::vector<std::uint32_t> order(points.size());
  std::iota(order.begin(), order.end(), 0U);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::uint32_t a, std::uint32_t b) { return codes[a] < codes[b]; });
  return order;
}

template <class T>
void reorder(std::vector<T>& items, const std::vector<std::uint32_t>& order) {
  std::vector<T> sorted;
  for (const std::uint32_t index : order) sorted.push_back(items[index]);
  items.swap(sorted);
}

}  // namespace

void sort_along_morton_curve(Mesh& mesh, Field& field) {
  std::vector<Point> centres;
  for (const Tetrahedron& corners : mesh.tetrahedra) {
    Point& centre = centres.emplace_back();
    for (int i = 0; i < 12; ++i) centre[i % 3] += mesh.points[corners[i / 3]][i % 3] / 4;
  }
  reorder(mesh.tetrahedra, morton_order(centres));

  const std::vector<std::uint32_t> order = morton_order(mesh.points);
  reorder(mesh.points, order);
  reorder(field.values, order);
  std::vector<std::uint32_t> new_index(order.size());
  for (std::uint32_t i = 0; i < order.size(); ++i) new_index[order[i]] = i;
  for (Tetrahedron& corners : mesh.tetrahedra) {
    for (auto& corner : corners) corner = new_index[corner];
  }
  mesh.fields.clear();
}

}  // namespace datasets
