#include "datasets/formats/point_table.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>

#include "datasets/formats/numbers.hpp"

namespace datasets {
namespace {

using io::NumberColumn;
using io::NumberTable;

/// A column's name for matching: only its letters and digits, in lower case, without a "(unit)".
std::string column_key(const NumberColumn& column) {
  std::string key;
  for (const char c : lower_case(column.name.substr(0, column.name.find_first_of("([")))) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) key += c;
  }
  return key;
}

const NumberColumn* find_column(const NumberTable& table,
                                std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    for (const NumberColumn& column : table.columns) {
      if (column_key(column) == key) return &column;
    }
  }
  return nullptr;
}

/// Maps each row to a point index, using the `id` column if there is one. Solver node ids may have
/// gaps; rows with ascending ids are then taken in order, if coordinates can confirm that.
std::vector<std::size_t> points_of_rows(const NumberTable& table, const NumberColumn* id,
                                        bool has_coordinates) {
  const std::size_t rows = table.lines.size();
  std::vector<std::size_t> points(rows);
  std::iota(points.begin(), points.end(), 0);
  if (id == nullptr) return points;
  const int base = std::count(id->values.begin(), id->values.end(), 0) == 0 ? 1 : 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double value = id->values[row];
    if (is_index(value - base, rows)) continue;
    const bool ascends =
        std::adjacent_find(id->values.begin(), id->values.end(),
                           [](double a, double b) { return !(a < b); }) == id->values.end();
    if (has_coordinates && ascends) return points;
    table.fail(row, id->name + " is " + spell_number(value) + ", but the points are numbered " +
                        std::to_string(base) + " to " + std::to_string(rows - 1 + base));
  }
  std::vector<std::uint64_t> seen_on(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    points[row] = static_cast<std::size_t>(id->values[row] - base);
    if (seen_on[points[row]] != 0) {
      table.fail(row, id->name + ' ' + std::to_string(points[row] + base) + " is on line " +
                          std::to_string(seen_on[points[row]]) + " too");
    }
    seen_on[points[row]] = table.lines[row];
  }
  return points;
}

void check_coordinates(const NumberTable& table, const NumberColumn& column, int axis,
                       const std::vector<std::size_t>& points, const Mesh& mesh) {
  const Bounds box = bounds_of(mesh.points);
  const double diagonal =
      std::hypot(box.high[0] - box.low[0], box.high[1] - box.low[1], box.high[2] - box.low[2]);
  for (std::size_t row = 0; row < points.size(); ++row) {
    const double wanted = mesh.points[points[row]][axis];
    // The tolerance allows rounding to four digits, but is smaller than a typical mesh's cells.
    const double tolerance = 1e-4 * diagonal + std::min(5e-4 * std::abs(wanted), 1e-3 * diagonal);
    if (std::abs(column.values[row] - wanted) <= tolerance) continue;
    table.fail(row, column.name + " is " + spell_number(column.values[row]) + ", but point " +
                        std::to_string(points[row]) + " of the mesh has " + spell_number(wanted) +
                        "; is the table of another mesh, or in other units?");
  }
}

void check_names(const NumberTable& table) {
  std::map<std::string, int> uses;
  for (const NumberColumn& column : table.columns) {
    if (!column.name.empty() && ++uses[column.name] > 1)
      table.fail(0, "two columns above this row are called " + excerpt(column.name));
  }
  if (uses.empty()) table.fail(0, "no header above this row names the columns");
}

}  // namespace

std::string find_point_table(const std::string& mesh_path) {
  namespace fs = std::filesystem;
  fs::path mesh = mesh_path;
  if (mesh.extension() == ".gz" || mesh.extension() == ".xz") mesh.replace_extension();
  std::error_code unreadable;
  for (const char* ending : {"field.csv", ".csv"}) {
    const std::string name = mesh.stem().string() + ending;
    if (fs::is_regular_file(mesh.parent_path() / name, unreadable))
      return mesh.parent_path() / name;
    for (fs::directory_iterator entry(mesh.parent_path() / ".", unreadable), end;
         !unreadable && entry != end; entry.increment(unreadable)) {
      const fs::path other = entry->path().filename();
      if (lower_case(other.string()) == lower_case(name)) return mesh.parent_path() / other;
    }
  }
  return "";
}

void join_point_table(const NumberTable& table, Mesh& mesh) {
  check_names(table);
  const std::size_t rows = table.lines.size();
  if (rows != mesh.points.size()) {
    table.fail(std::min(rows - 1, mesh.points.size()),
               "the table has " + std::to_string(rows) + " rows, but the mesh has " +
                   std::to_string(mesh.points.size()) +
                   " points; is it truncated, or of another mesh?");
  }
  const NumberColumn* const id = find_column(table, {"id", "nodeid", "node", "pointid"});
  const std::array<const NumberColumn*, 3> axes = {find_column(table, {"x", "points0"}),
                                                   find_column(table, {"y", "points1"}),
                                                   find_column(table, {"z", "points2"})};
  const std::vector<std::size_t> points =
      points_of_rows(table, id, std::count(axes.begin(), axes.end(), nullptr) == 0);
  for (int axis = 0; axis < 3; ++axis) {
    if (axes[axis] != nullptr) check_coordinates(table, *axes[axis], axis, points, mesh);
  }

  // The first field is rendered by default, so stress comes first, and ids and coordinates last.
  const auto rank = [&](const NumberColumn& column) {
    if (&column == id || std::count(axes.begin(), axes.end(), &column) != 0) return 2;
    return column_key(column).find("stress") != std::string::npos ? 0 : 1;
  };
  std::vector<Field> fields;
  for (int wanted = 0; wanted < 3; ++wanted) {
    for (const NumberColumn& column : table.columns) {
      if (column.name.empty() || rank(column) != wanted) continue;
      Field& field = fields.emplace_back(Field{column.name, false, Numbers(rows)});
      for (std::size_t row = 0; row < rows; ++row) field.values[points[row]] = column.values[row];
    }
  }
  mesh.fields.insert(mesh.fields.begin(), std::make_move_iterator(fields.begin()),
                     std::make_move_iterator(fields.end()));
}

}  // namespace datasets
