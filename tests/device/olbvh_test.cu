// The tree's structure, and point location against brute force.
#include <dvrprof/launch.hpp>
#include <map>
#include <random>
#include <set>

#include "harness/checks.hpp"
#include "harness/meshes.hpp"
#include "olbvh_raymarcher/traversal.cuh"

using namespace examples;
using namespace testing;

namespace {

/// The scalar at each point, or NaN outside the mesh.
__global__ void sample(Volume volume, const float3* points, float* scalars) {
  const float3 point = points[blockIdx.x];
  const Index first_leaf = volume.level_nodes[volume.depth];
  const Index leaf = find_leaf(volume, point, first_leaf);
  const Hit hit = leaf == no_node ? Hit{} : find_tetrahedron(volume, leaf - first_leaf, point);
  scalars[blockIdx.x] = hit.found ? interpolate(volume, hit) : NAN;
}

Renderer build(const Scene& scene, int alpha, std::optional<int> depth = {}) {
  MarchSettings settings;
  settings.alpha = alpha;
  settings.depth = depth;
  View view;
  view.width = view.height = 1;
  return {scene, settings, frame_points(scene.vertices, view)};
}

std::vector<float> sample_at(const Renderer& renderer, const std::vector<float3>& points) {
  const Buffer<float3> in(points);
  const Buffer<float> out(points.size());
  dvrprof::launch(sample, static_cast<unsigned>(points.size()), 1, renderer.volume(), in.data(),
                  out.data());
  return out.to_host();
}

std::vector<bool> boundary_tetrahedra(const Scene& scene) {
  std::map<std::multiset<unsigned>, std::vector<std::size_t>> owners;
  for (std::size_t i = 0; i < scene.tetrahedra.size(); ++i) {
    const uint4 t = scene.tetrahedra[i];
    for (const auto& face :
         {std::multiset{t.x, t.y, t.z}, {t.x, t.y, t.w}, {t.x, t.z, t.w}, {t.y, t.z, t.w}}) {
      owners[face].push_back(i);
    }
  }
  std::vector<bool> boundary(scene.tetrahedra.size());
  for (const auto& [face, list] : owners) boundary[list[0]] = boundary[list[0]] || list.size() == 1;
  return boundary;
}

Cell cell_of(float3 g, int size) {
  return {static_cast<int>(g.x) / size, static_cast<int>(g.y) / size, static_cast<int>(g.z) / size};
}

/// The tetrahedra that each cell should list.
std::map<Cell, std::vector<Index>> spanned_cells(const Scene& scene, const Grid& grid, int size) {
  std::map<Cell, std::vector<Index>> lists;
  for (Index i = 0; i < scene.tetrahedra.size(); ++i) {
    const uint4 t = scene.tetrahedra[i];
    Cell low = {grid_size, grid_size, grid_size};
    Cell high = {0, 0, 0};
    for (const unsigned corner : {t.x, t.y, t.z, t.w}) {
      const Cell cell = cell_of(grid(scene.vertices[corner]), size);
      for (int axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], cell[axis]);
        high[axis] = std::max(high[axis], cell[axis]);
      }
    }
    for (int x = low[0]; x <= high[0]; ++x) {
      for (int y = low[1]; y <= high[1]; ++y) {
        for (int z = low[2]; z <= high[2]; ++z) lists[{x, y, z}].push_back(i);
      }
    }
  }
  return lists;
}

void check_structure(const Scene& scene, const Olbvh& tree) {
  const auto no = tree.level_nodes.to_host();
  const auto co = tree.children_offsets.to_host();
  const auto po = tree.primitive_offsets.to_host();
  const auto p = tree.primitive_indices.to_host();
  const auto boxes = tree.node_boxes.to_host();
  const auto flags = tree.boundary_flags.to_host();
  for (const auto* offsets : {&no, &co, &po}) {
    CHECK(std::adjacent_find(offsets->begin(), offsets->end(), std::greater_equal<>()) ==
          offsets->end());
  }
  REQUIRE(no.size() == tree.depth + 2);
  const Index first_leaf = no[tree.depth];
  REQUIRE(co.size() == first_leaf + 1);
  REQUIRE(po.size() == no.back() - first_leaf + 1);
  REQUIRE(co.front() == 1);
  REQUIRE(co.back() == boxes.size());
  REQUIRE(po.back() == p.size());

  for (int level = 0; level < tree.depth; ++level) {
    const int size = grid_size >> level;
    for (Index node = no[level]; node < no[level + 1]; ++node) {
      int any_flag = 0;
      Cell before = {-1, -1, -1};
      for (Index child = co[node]; child < co[node + 1]; ++child) {
        CHECK(cell_of(boxes[child].low, size) == cell_of(boxes[node].low, size));
        CHECK(cell_of(boxes[child].high - boxes[child].low, 1) ==
              Cell{size / 2, size / 2, size / 2});
        // Among siblings, Morton order is the order of x, then y, then z.
        CHECK(std::exchange(before, cell_of(boxes[child].low, 1)) < cell_of(boxes[child].low, 1));
        any_flag |= flags[child];
      }
      CHECK(flags[node] == any_flag);
    }
  }

  const int leaf_size = grid_size >> tree.depth;
  const std::vector<bool> boundary = boundary_tetrahedra(scene);
  std::map<Cell, std::vector<Index>> listed;
  for (Index leaf = 0; leaf + 1 < po.size(); ++leaf) {
    const std::vector<Index> list(p.begin() + po[leaf], p.begin() + po[leaf + 1]);
    CHECK(listed.emplace(cell_of(boxes[first_leaf + leaf].low, leaf_size), list).second);
    CHECK((flags[first_leaf + leaf] != 0) ==
          std::any_of(list.begin(), list.end(), [&](Index i) { return boundary[i]; }));
  }
  CHECK(listed == spanned_cells(scene, tree.grid, leaf_size));
}

/// With flat tetrahedra in front, where a search meets them first.
Scene with_flat_cells(Scene scene) {
  scene.tetrahedra.insert(scene.tetrahedra.begin(), {{0, 1, 6, 7}, {43, 43, 44, 50}, {9, 9, 9, 9}});
  return scene;
}

}  // namespace

TEST_SUITE("olbvh") {
  TEST_CASE("the depth follows the cell size, less alpha") {
    // Cells span 1024 / 6 = 171 grid units, and 10 - floor(log2 171) = 3.
    const Scene scene = cubes({6, 6, 6});
    CHECK(build(scene, 0).tree().depth == 3);
    CHECK(build(scene, 2).tree().depth == 1);
    CHECK(build(scene, 5).tree().depth == 0);
  }

  TEST_CASE("the structure holds at each depth") {
    const Scene scene = with_flat_cells(block_with_holes());
    for (int depth = 0; depth <= 4; ++depth) {
      CAPTURE(depth);
      check_structure(scene, build(scene, 0, depth).tree());
    }
  }

  TEST_CASE("a single tetrahedron") {
    Scene scene = cubes({1, 1, 1});
    scene.tetrahedra.resize(1);
    for (const int depth : {0, 2}) {
      const Renderer renderer = build(scene, 0, depth);
      check_structure(scene, renderer.tree());
      const std::vector<float> scalars =
          sample_at(renderer, {{0.7F, 0.5F, 0.2F}, {0.2F, 0.5F, 0.7F}});
      CHECK(scalars[0] == doctest::Approx(linear_field({0.7F, 0.5F, 0.2F})));
      CHECK(std::isnan(scalars[1]));
    }
  }

  TEST_CASE("a tree too large for its indices is refused") {
    CHECK_FAILS_WITH("raise --alpha", build(cubes({1, 1, 1}), 0, max_depth));
  }

  TEST_CASE("point location agrees with trying every tetrahedron") {
    Scene scene = with_flat_cells(block_with_holes());
    std::mt19937 random(2);
    const auto uniform = [&] { return static_cast<float>(random() % 100000) / 100000; };
    for (float& scalar : scene.scalars) scalar = uniform();
    std::vector<float3> points;
    std::vector<Located> expected;
    while (points.size() < 600) {
      const float3 point = {6 * uniform() - 0.5F, 6 * uniform() - 0.5F, 6 * uniform() - 0.5F};
      const Located located = locate_by_brute_force(scene, point);
      if (std::abs(located.least_weight) < 1e-4) continue;
      points.push_back(point);
      expected.push_back(located);
    }
    for (int alpha = 0; alpha <= 3; ++alpha) {
      const std::vector<float> scalars = sample_at(build(scene, alpha), points);
      for (std::size_t i = 0; i < points.size(); ++i) {
        CHECK(std::isnan(scalars[i]) == (expected[i].least_weight < 0));
        if (expected[i].least_weight > 0)
          CHECK(scalars[i] == doctest::Approx(expected[i].scalar).epsilon(1e-5));
      }
    }
  }

  TEST_CASE("inner vertices, edges and faces are always found, and a linear field is reproduced") {
    for (const float jitter : {0.0F, 0.15F}) {
      const Scene scene = cubes({4, 4, 4}, jitter);
      const std::vector<bool> boundary = boundary_tetrahedra(scene);
      std::vector<float3> points;
      for (std::size_t i = 0; i < scene.tetrahedra.size(); ++i) {
        if (boundary[i]) continue;
        const float3 a = scene.vertices[scene.tetrahedra[i].x];
        const float3 b = scene.vertices[scene.tetrahedra[i].y];
        const float3 c = scene.vertices[scene.tetrahedra[i].w];
        points.insert(points.end(), {b, 0.5F * (a + c), (1.0F / 3) * (a + b + c)});
      }
      const std::vector<float> scalars = sample_at(build(scene, 0), points);
      for (std::size_t i = 0; i < points.size(); ++i)
        CHECK(scalars[i] == doctest::Approx(linear_field(points[i])).epsilon(1e-6));
    }
  }
}
