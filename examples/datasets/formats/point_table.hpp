// Results that are stored apart from their mesh, as SimJEB's are: a table with a row for each
// point.
#pragma once

#include <string>

#include "datasets/mesh.hpp"
#include "io/csv.hpp"

namespace datasets {

/// NAMEfield.csv or NAME.csv beside the mesh, in any letter case. Empty if there is neither.
std::string find_point_table(const std::string& mesh_path);

/// Puts the columns before the mesh's own fields. A column "id" that counts from 0 or 1 gives each
/// row's point, and otherwise the rows' order does. Columns x, y and z must agree with the points.
void join_point_table(const io::NumberTable& table, Mesh& mesh);

}  // namespace datasets
