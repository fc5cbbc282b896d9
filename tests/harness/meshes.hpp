// Small meshes for the ray marcher's tests, and point location by brute force.
#pragma once

#include <array>
#include <functional>

#include "olbvh_raymarcher/renderer.hpp"

namespace testing {

using Cell = std::array<int, 3>;

/// Unit cubes of six tetrahedra each, half of them inverted. Inner vertices move by up to `jitter`.
/// The scalar is linear_field, the transfer function is the default, and the reference length is 1.
examples::Scene cubes(Cell size, float jitter = 0, const std::function<bool(Cell)>& keep = nullptr);

/// 5 x 5 x 5 jittered cubes, with a tunnel along z and a closed cavity.
examples::Scene block_with_holes();

inline double linear_field(float3 p) { return 0.05 + 0.03 * p.x + 0.07 * p.y + 0.05 * p.z; }

struct Located {
  double least_weight;  ///< In the tetrahedron that the point is deepest in; negative outside the
                        ///< mesh.
  double scalar;
};

/// Tries every tetrahedron, in double precision, by Gaussian elimination.
Located locate_by_brute_force(const examples::Scene& scene, float3 point);

}  // namespace testing
