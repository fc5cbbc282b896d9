// A mesh, ready to be rendered.
#pragma once

#include <vector>

#include "common/optics.hpp"
#include "datasets/mesh.hpp"

namespace examples {

/// What is rendered, in the form that the device gets.
struct Scene {
  std::vector<float3> vertices;
  std::vector<uint4> tetrahedra;
  std::vector<float> scalars;  ///< 0 and 1 are the ends of the transfer function.
  TransferFunction transfer_function;
  float reference_length;  ///< The length to which the opacities refer.
};

/// Centres the mesh and scales it by a power of two, so that floats serve whatever its units.
Scene make_scene(const datasets::Mesh& mesh, const datasets::Field& field, const Look& look);

/// With 0 at the points that no tetrahedron has, such as the middles of quadratic cells' edges.
std::vector<double> used_values(const datasets::Mesh& mesh, const datasets::Field& field);

}  // namespace examples
