// Generates the built-in mesh: a plate with four bolt holes, two windows and two lugs for a pin.
// Lengths are in millimetres, and z is up. A graded grid is cut to the shape, and its boundary
// points are then projected onto the surface.
#include <algorithm>
#include <cmath>
#include <functional>

#include "datasets/mesh.hpp"

namespace datasets {
namespace {

constexpr double plate_top = 9;
constexpr double bolt_x = 31, bolt_y = 68, bolt_radius = 6.5;
constexpr double lug_y = 22, lug_half_width = 4.5;
constexpr double pin_z = 54, pin_radius = 10;

// The bracket is a signed distance field, negative inside, and symmetric in x and in y.

double from_bolt_axis(double x, double y) { return std::hypot(x - bolt_x, y - bolt_y); }
double from_pin_axis(double x, double z) { return std::hypot(x, z - pin_z); }

double from_window(double x, double y) {
  return std::hypot(x, std::max(std::abs(y - 54) - 7, 0.0)) - 12;
}

double from_surface(const Point& p) {
  const double x = std::abs(p[0]);
  const double y = std::abs(p[1]);
  const double z = p[2];
  const double outline = std::hypot(std::max(x - bolt_x, 0.0), std::max(y - bolt_y, 0.0)) - 14;
  const double plate = std::max(outline, z - plate_top);
  const double boss = std::max(from_bolt_axis(x, y) - 12, z - plate_top - 5);
  // A lug is a ring around the pin, on top of flanks that lean inward.
  const double flank = std::max(0.96 * x + 0.28 * (z - pin_z) - 18, z - pin_z - 5);
  const double lug =
      std::max(std::min(from_pin_axis(x, z) - 18, flank), std::abs(y - lug_y) - lug_half_width);
  const double rib = std::max({std::abs(x - 20 - 0.2 * (y - lug_y)) - 3.5, lug_y - y,
                               0.85 * (z - 25) + 0.53 * (y - lug_y)});
  const double solid = std::max({std::min({plate, boss, lug, rib}), outline, -z});
  return std::max({solid, bolt_radius - from_bolt_axis(x, y), pin_radius - from_pin_axis(x, z),
                   -from_window(x, y)});
}

/// A made-up stress field in MPa, not a simulation. It peaks where a pull on the pin would load it.
double stress_at(const Point& p) {
  const double x = std::abs(p[0]);
  const double y = std::abs(p[1]);
  const double z = p[2];
  const auto near = [](double distance, double reach) {
    return std::exp(-std::max(distance, 0.0) / reach);
  };
  const double from_pin = from_pin_axis(x, z);
  const double bore =
      520 * near(from_pin - pin_radius, 5) * (0.25 + 0.75 * x * x / (from_pin * from_pin + 1));
  const double bolt =
      480 * near(from_bolt_axis(x, y) - bolt_radius, 5) * near(y - bolt_y + bolt_radius, 12);
  const double root = 300 *
                      near(std::hypot(std::abs(y - lug_y) - lug_half_width, z - plate_top), 6) *
                      (0.3 + x / 50);
  const double bending =
      130 * std::min(std::abs(z - plate_top / 2) / 6, 1.0) * near(y - 25, 30) * near(z - 25, 8);
  return 12 + bore + bolt + root + bending + 110 * near(from_window(x, y), 4) * x / (x + 6);
}

/// The coordinates of the grid planes from `low` to `high`, about spacing(position) apart.
std::vector<double> planes(double low, double high, const std::function<double(double)>& spacing) {
  std::vector<double> at = {low};
  while (at.back() < high) at.push_back(at.back() + spacing(at.back()));
  const double squeeze = (high - low) / (at.back() - low);
  for (double& position : at) position = low + (position - low) * squeeze;
  return at;
}

/// Splits each grid cell into six tetrahedra round its diagonal, and keeps those inside the part.
Mesh cut_grid(const std::array<std::vector<double>, 3>& grid) {
  constexpr std::uint32_t unused = 0xffffffff;
  std::vector<std::uint32_t> index(grid[0].size() * grid[1].size() * grid[2].size(), unused);
  using Node = std::array<std::size_t, 3>;
  const auto position = [&](const Node& n) {
    return Point{grid[0][n[0]], grid[1][n[1]], grid[2][n[2]]};
  };
  Mesh mesh;
  const auto add_if_inside = [&](const Node& cell, const std::array<int, 3>& axes) {
    std::array<Node, 4> path = {cell};
    Point centre{};
    for (int i = 0; i < 4; ++i) {
      if (i != 0) ++(path[i] = path[i - 1])[axes[i - 1]];
      for (int axis = 0; axis < 3; ++axis) centre[axis] += position(path[i])[axis] / 4;
    }
    if (from_surface(centre) >= 0) return;
    Tetrahedron& corners = mesh.tetrahedra.emplace_back();
    for (int i = 0; i < 4; ++i) {
      std::uint32_t& known =
          index[(path[i][2] * grid[1].size() + path[i][1]) * grid[0].size() + path[i][0]];
      if (known == unused) {
        known = static_cast<std::uint32_t>(mesh.points.size());
        mesh.points.push_back(position(path[i]));
      }
      corners[i] = known;
    }
    if (signed_volume(mesh.points, corners) < 0) std::swap(corners[0], corners[1]);
  };
  for (std::size_t z = 0; z + 1 < grid[2].size(); ++z) {
    for (std::size_t y = 0; y + 1 < grid[1].size(); ++y) {
      for (std::size_t x = 0; x + 1 < grid[0].size(); ++x) {
        std::array<int, 3> axes = {0, 1, 2};
        do {
          add_if_inside({x, y, z}, axes);
        } while (std::next_permutation(axes.begin(), axes.end()));
      }
    }
  }
  return mesh;
}

/// Moves boundary points toward the surface, unless a tetrahedron would fall below 5% of its
/// volume.
void fit_boundary(Mesh& mesh) {
  std::vector<std::vector<std::size_t>> cells_at(mesh.points.size());
  std::vector<double> least_volume;
  for (std::size_t cell = 0; cell < mesh.tetrahedra.size(); ++cell) {
    for (const std::uint32_t corner : mesh.tetrahedra[cell]) cells_at[corner].push_back(cell);
    least_volume.push_back(0.05 * signed_volume(mesh.points, mesh.tetrahedra[cell]));
  }
  constexpr std::size_t cells_at_inner_point = 24;
  for (int pass = 0; pass < 8; ++pass) {
    for (std::size_t i = 0; i < mesh.points.size(); ++i) {
      if (cells_at[i].size() == cells_at_inner_point) continue;
      const Point from = mesh.points[i];
      for (int axis = 0; axis < 3; ++axis) {
        Point ahead = from;
        Point behind = from;
        ahead[axis] += 0.05;
        behind[axis] -= 0.05;
        mesh.points[i][axis] -=
            0.4 * from_surface(from) * (from_surface(ahead) - from_surface(behind)) / 0.1;
      }
      if (std::any_of(cells_at[i].begin(), cells_at[i].end(), [&](std::size_t cell) {
            return signed_volume(mesh.points, mesh.tetrahedra[cell]) < least_volume[cell];
          })) {
        mesh.points[i] = from;
      }
    }
  }
}

}  // namespace

Mesh make_bracket(double detail) {
  // The grid is fine at the holes and lugs and coarse between them, as a mesher would make it.
  const auto fine_near = [detail](double a, double b) {
    return [=](double at) {
      const double distance = std::min(std::abs(std::abs(at) - a), std::abs(std::abs(at) - b));
      return std::clamp(0.9 + 0.17 * distance, 1.5, 4.5) / detail;
    };
  };
  Mesh mesh = cut_grid({planes(-45, 45, fine_near(pin_radius, bolt_x)),
                        planes(-82, 82, fine_near(lug_y + lug_half_width, bolt_y)),
                        planes(0, pin_z + 18, fine_near(plate_top, pin_z))});
  fit_boundary(mesh);
  Field& stress = mesh.fields.emplace_back(Field{"stress", false, {}});
  for (const Point& point : mesh.points) stress.values.push_back(stress_at(point));
  return mesh;
}

}  // namespace datasets
