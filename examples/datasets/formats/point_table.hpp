// Adds fields to a mesh from a separate CSV with a row per point, as the SimJEB data set has.
#pragma once

#include <string>

#include "datasets/mesh.hpp"
#include "io/csv.hpp"

namespace datasets {

/// The path of NAMEfield.csv or NAME.csv beside the mesh, in any letter case; empty if neither
/// exists.
std::string find_point_table(const std::string& mesh_path);

/// Inserts the table's columns before the mesh's own fields. A column "id", from 0 or 1, gives each
/// row's point; without it, the row order does. Columns x, y and z must match the points.
void join_point_table(const io::NumberTable& table, Mesh& mesh);

}  // namespace datasets
