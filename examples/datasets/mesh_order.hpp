#pragma once

#include "datasets/mesh.hpp"

namespace datasets {

/// Renumbers points and tetrahedra so that neighbours in space are neighbours in memory. The point
/// field `field` is reordered to match, and the mesh's own fields are dropped.
void sort_along_morton_curve(Mesh& mesh, Field& field);

}  // namespace datasets
