#include "harness/meshes.hpp"

#include <algorithm>
#include <random>

namespace testing {

examples::Scene cubes(Cell size, float jitter, const std::function<bool(Cell)>& keep) {
  examples::Scene scene{{}, {}, {}, examples::sample_stops(examples::default_stops(), 1), 1};
  std::mt19937 random(1);
  const auto index = [&](Cell n) {
    return static_cast<unsigned>((n[2] * (size[1] + 1) + n[1]) * (size[0] + 1) + n[0]);
  };
  for (int i = 0; i <= static_cast<int>(index(size)); ++i) {
    const Cell node = {i % (size[0] + 1), i / (size[0] + 1) % (size[1] + 1),
                       i / (size[0] + 1) / (size[1] + 1)};
    const auto place = [&](int axis) {
      const float shift = jitter * (static_cast<float>(random() % 2001) / 1000 - 1);
      return static_cast<float>(node[axis]) + (node[axis] % size[axis] == 0 ? 0 : shift);
    };
    scene.vertices.push_back({place(0), place(1), place(2)});
    scene.scalars.push_back(static_cast<float>(linear_field(scene.vertices.back())));
    if (node[0] == size[0] || node[1] == size[1] || node[2] == size[2] || (keep && !keep(node)))
      continue;
    Cell axes = {0, 1, 2};
    do {
      Cell at = node;
      const auto go = [&](int turn) {
        ++at[axes[turn]];
        return index(at);
      };
      scene.tetrahedra.push_back({index(node), go(0), go(1), go(2)});
    } while (std::next_permutation(axes.begin(), axes.end()));
  }
  return scene;
}

examples::Scene block_with_holes() {
  return cubes({5, 5, 5}, 0.15F,
               [](Cell c) { return !(c[0] <= 2 && c[0] >= 1 && c[1] == 1) && c != Cell{3, 3, 2}; });
}

Located locate_by_brute_force(const examples::Scene& scene, float3 point) {
  Located best{-HUGE_VAL, 0};
  for (const uint4 t : scene.tetrahedra) {
    const std::array<unsigned, 4> corners = {t.x, t.y, t.z, t.w};
    // The weights sum to 1 and reproduce the point.
    std::array<std::array<double, 5>, 4> rows{};
    for (int column = 0; column < 5; ++column) {
      const float3 p = column < 4 ? scene.vertices[corners[column]] : point;
      rows[0][column] = 1;
      rows[1][column] = p.x;
      rows[2][column] = p.y;
      rows[3][column] = p.z;
    }
    bool flat = false;
    for (int i = 0; i < 4 && !flat; ++i) {
      std::swap(rows[i],
                *std::max_element(rows.begin() + i, rows.end(), [i](const auto& a, const auto& b) {
                  return std::abs(a[i]) < std::abs(b[i]);
                }));
      flat = std::abs(rows[i][i]) < 1e-12;
      for (int other = 0; other < 4 && !flat; ++other) {
        const double factor = other == i ? 0 : rows[other][i] / rows[i][i];
        for (int column = 0; column < 5; ++column) rows[other][column] -= factor * rows[i][column];
      }
    }
    if (flat) continue;
    Located here{HUGE_VAL, 0};
    for (int i = 0; i < 4; ++i) {
      const double weight = rows[i][4] / rows[i][i];
      here = {std::min(here.least_weight, weight),
              here.scalar + weight * scene.scalars[corners[i]]};
    }
    if (here.least_weight > best.least_weight) best = here;
  }
  return best;
}

}  // namespace testing
