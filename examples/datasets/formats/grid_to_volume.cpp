// Validates the parsed pieces of a VTK image, and joins them into one VoxelGrid.
#include <algorithm>
#include <cmath>

#include "datasets/formats/vtk_grid.hpp"

namespace datasets {
namespace {

/// One partition of a grid file: a 3D block of the values of the field that the user chose.
struct Brick {
  const Lattice* lattice;
  const GridArray* array;
  Dimensions dims;
};

Brick brick_of(const VtkGrid& grid, const GridArray& like) {
  if (!grid.lattice || grid.lattice->kind != Lattice::Kind::image)
    throw FormatError("this is a mesh, not a regular volume; olbvh_raymarcher renders it");
  for (const GridArray& array : grid.arrays) {
    if (array.name != like.name || array.on_cells != like.on_cells) continue;
    const Dimensions dims = array.on_cells ? grid.lattice->cells() : grid.lattice->points;
    check_length(array, product(dims));
    return {&*grid.lattice, &array, dims};
  }
  throw FormatError(like.values.empty() ? "the image has no array of values"
                                        : "the array " + excerpt(like.name) + " is missing");
}

/// The array named `field`. An empty name picks the first, with point arrays before cell arrays.
const GridArray& choose_array(const VtkGrid& grid, const std::string& field) {
  static const GridArray none{};
  std::vector<const GridArray*> arrays;
  std::vector<std::string> names;
  for (const bool on_cells : {false, true}) {
    for (const GridArray& array : grid.arrays) {
      if (array.on_cells != on_cells) continue;
      arrays.push_back(&array);
      names.push_back(array.name);
    }
  }
  return arrays.empty() ? none : *arrays[find_field(names, field)];
}

}  // namespace

VoxelGrid to_volume(const std::vector<VtkGrid>& pieces, const std::string& field) {
  if (pieces.empty()) throw FormatError("the file has no piece");
  const GridArray& chosen = choose_array(pieces[0], field);
  std::vector<Brick> bricks;
  std::size_t supplied = 0;
  for (const VtkGrid& grid : pieces) {
    bricks.push_back(at_location(grid.location, [&] { return brick_of(grid, chosen); }));
    supplied += product(bricks.back().dims);
  }

  VoxelGrid volume;
  volume.name = chosen.name;
  volume.on_cells = chosen.on_cells;
  const Lattice& whole = *bricks[0].lattice;
  std::array<std::int64_t, 3> low = whole.first;
  Numbers sizes(3);
  for (int axis = 0; axis < 3; ++axis) {
    std::int64_t high = low[axis];
    for (const Brick& brick : bricks) {
      const std::int64_t first = brick.lattice->first[axis];
      low[axis] = std::min(low[axis], first);
      high = std::max(high, first + static_cast<std::int64_t>(brick.dims[axis]));
    }
    sizes[axis] = static_cast<double>(high - low[axis]);
    volume.spacing[axis] = std::abs(whole.spacing[axis]);
    volume.origin[axis] = whole.origin[axis] + whole.spacing[axis] * static_cast<double>(low[axis]);
  }
  volume.dims = checked_dimensions(sizes);

  const std::string gaps = "the pieces do not fill their box of " + spell_dimensions(volume.dims);
  if (supplied < product(volume.dims)) throw FormatError(gaps);
  volume.values.resize(product(volume.dims));
  std::vector<bool> filled(volume.values.size());
  for (const Brick& brick : bricks) {
    const auto offset = [&](int axis) {
      return static_cast<std::size_t>(brick.lattice->first[axis] - low[axis]);
    };
    const std::size_t components = brick.array->components;
    for (std::size_t i = 0; i < product(brick.dims); ++i) {
      const std::size_t x = offset(0) + i % brick.dims[0];
      const std::size_t y = offset(1) + i / brick.dims[0] % brick.dims[1];
      const std::size_t z = offset(2) + i / brick.dims[0] / brick.dims[1];
      const std::size_t at = (z * volume.dims[1] + y) * volume.dims[0] + x;
      volume.values[at] =
          static_cast<float>(scalar_of(&brick.array->values[i * components], components));
      filled[at] = true;
    }
  }
  if (std::find(filled.begin(), filled.end(), false) != filled.end()) throw FormatError(gaps);
  return volume;
}

}  // namespace datasets
