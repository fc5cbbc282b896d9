// Solid cells of every shape as tetrahedra.
#include <map>
#include <numeric>
#include <random>

#include "datasets/formats/cell_shapes.hpp"
#include "harness/checks.hpp"

using namespace datasets;

namespace {

struct TypedCell {
  int type;
  CellCorners corners;
};

Mesh split_all(const std::vector<Point>& points, const std::vector<TypedCell>& cells) {
  Mesh mesh{points, {}, {}};
  for (const TypedCell& cell : cells)
    split_cell(*shape_of(cell.type), cell.corners, points, mesh.tetrahedra);
  return mesh;
}

/// How many triangles, told apart by their coordinates, belong to one tetrahedron only. -1 if one
/// belongs to three.
int open_triangles(const Mesh& mesh) {
  std::map<std::array<Point, 3>, int> uses;
  for (const Tetrahedron& t : mesh.tetrahedra) {
    for (int i = 0; i < 4; ++i) {
      std::array<Point, 3> face = {mesh.points[t[i]], mesh.points[t[(i + 1) % 4]],
                                   mesh.points[t[(i + 2) % 4]]};
      std::sort(face.begin(), face.end());
      if (++uses[face] > 2) return -1;
    }
  }
  int open = 0;
  for (const auto& face : uses) open += face.second == 1 ? 1 : 0;
  return open;
}

/// One of five ways to fill the cube whose corners `c` are in a hexahedron's order. Those with
/// wedges have triangles at the bottom and the top.
std::vector<TypedCell> fill_cube(const std::array<std::uint32_t, 9>& c, unsigned way) {
  const std::uint32_t middle = c[8];
  if (way == 0) return {{12, {c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7]}}};
  if (way == 1) return {{11, {c[0], c[1], c[3], c[2], c[4], c[5], c[7], c[6]}}};
  if (way == 2) {
    return {{14, {c[0], c[1], c[2], c[3], middle}}, {14, {c[4], c[5], c[6], c[7], middle}},
            {14, {c[0], c[1], c[5], c[4], middle}}, {14, {c[1], c[2], c[6], c[5], middle}},
            {14, {c[2], c[3], c[7], c[6], middle}}, {14, {c[3], c[0], c[4], c[7], middle}}};
  }
  const TypedCell wedge = {13, {c[0], c[1], c[2], c[4], c[5], c[6]}};
  if (way == 3) return {wedge, {13, {c[2], c[3], c[0], c[6], c[7], c[4]}}};
  return {wedge, {12, {c[2], c[3], c[0], c[0], c[6], c[7], c[4], c[4]}}};  // a collapsed one
}

}  // namespace

TEST_SUITE("meshes") {
  TEST_CASE("each shape keeps its volume, at any order and whichever corner is the least") {
    struct Case {
      std::vector<int> types;
      std::vector<Point> points;
      double volume;
    };
    const auto prism = [](std::vector<Point> base) {
      for (std::size_t i = 0, sides = base.size(); i < sides; ++i)
        base.push_back({base[i][0], base[i][1], 3});
      return base;
    };
    const std::vector<Case> cases = {
        {{10, 24, 71, 78}, {{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {0, 0, 3}}, 0.5},
        {{14, 27, 37, 74, 81}, {{0, 0, 0}, {2, 0, 0}, {2, 1, 0}, {0, 1, 0}, {1, 5, 3}}, 2},
        {{13, 26, 31, 32, 73, 80}, prism({{0, 0, 0}, {2, 0, 0}, {0, 1, 0}}), 3},
        {{12, 25, 29, 33, 72, 79}, prism({{0, 0, 0}, {3, 0, 0}, {1, 1, 0}, {0, 1, 0}}), 6},
        {{11}, prism({{0, 0, 0}, {2, 0, 0}, {0, 1, 0}, {2, 1, 0}}), 6},
        {{15}, prism({{0, 0, 0}, {2, 0, 0}, {2, 1, 0}, {1, 2, 0}, {0, 1, 0}}), 9},
        {{16}, prism({{0, 0, 0}, {1, -1, 0}, {2, 0, 0}, {2, 1, 0}, {1, 2, 0}, {0, 1, 0}}), 12}};
    for (const Case& shape : cases) {
      for (int turn = 0; turn < 24; ++turn) {
        std::vector<Point> points = shape.points;
        for (Point& point : points) {
          std::rotate(point.begin(), point.begin() + turn / 8, point.end());
          for (int axis = 0; axis < 3; ++axis) point[axis] *= (turn >> axis & 1) != 0 ? -1 : 1;
        }
        for (const int type : shape.types) {
          CAPTURE(type);
          CHECK(volume_of(split_all(points, {{type, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}}})) ==
                doctest::Approx(shape.volume));
        }
      }
    }
  }

  TEST_CASE("mixed, warped cells leave no cracks, even if they share no point") {
    constexpr std::uint32_t n = 4;
    std::mt19937 random(8);
    for (int trial = 0; trial < 20; ++trial) {
      CAPTURE(trial);
      // The outer points stay on their planes, so the block keeps its volume.
      std::vector<Point> points;
      for (std::uint32_t i = 0; i < (n + 1) * (n + 1) * (n + 1); ++i) {
        Point& point = points.emplace_back();
        for (std::uint32_t axis = 0, rest = i; axis < 3; ++axis, rest /= n + 1) {
          const std::uint32_t step = rest % (n + 1);
          point[axis] =
              step + (step % n == 0 ? 0 : static_cast<double>(random() % 200) / 1000 - 0.1);
        }
      }
      std::vector<TypedCell> cells;
      for (std::uint32_t column = 0; column < n * n; ++column) {
        const bool wedges = random() % 3 == 0;
        for (std::uint32_t z = 0; z < n; ++z) {
          std::array<std::uint32_t, 9> corners{};
          for (std::uint32_t i = 0; i < 8; ++i) {
            corners[i] = ((z + i / 4) * (n + 1) + column / n + i / 2 % 2) * (n + 1) + column % n +
                         (i + 1) / 2 % 2;
            if (trial % 2 == 0) continue;
            points.push_back(points[corners[i]]);
            corners[i] = static_cast<std::uint32_t>(points.size() - 1);
          }
          corners[8] = static_cast<std::uint32_t>(points.size());
          const std::uint32_t y = column / n;
          points.push_back({column % n + 0.5, y + 0.5, z + 0.5});
          for (const TypedCell& cell : fill_cube(corners, wedges ? 3 + random() % 2 : random() % 3))
            cells.push_back(cell);
        }
      }
      const Mesh mesh = split_all(points, cells);
      CHECK(open_triangles(mesh) == 6 * n * n * 2);
      CHECK(volume_of(mesh) == doctest::Approx(n * n * n));
    }
  }
}
