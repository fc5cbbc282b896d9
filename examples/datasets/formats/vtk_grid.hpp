// What the VTK formats have in common: pieces of a grid, made of arrays.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datasets/formats/numbers.hpp"

namespace datasets {

struct GridArray {
  std::string name;
  bool on_cells;
  std::size_t components;
  Numbers values;
};

/// The shape of a structured grid, whose cells are implied. x runs fastest.
struct Lattice {
  enum class Kind : std::uint8_t { image, rectilinear, curvilinear };

  Kind kind = Kind::image;
  Dimensions points{};                  ///< As checked_dimensions returns them.
  std::array<std::int64_t, 3> first{};  ///< Where this piece lies in the whole.
  Point origin{}, spacing{1, 1, 1};     ///< Of an image.
  std::array<Numbers, 3> ticks;         ///< Of a rectilinear grid.

  /// As in VTK, an axis with one point counts as one cell.
  Dimensions cells() const {
    const auto along = [&](int axis) { return std::max<std::size_t>(points[axis] - 1, 1); };
    return {along(0), along(1), along(2)};
  }
};

/// Throws unless each of the three is a whole number from 1 on, and their product is below 2^40.
Dimensions checked_dimensions(const Numbers& sizes);
inline std::size_t product(const Dimensions& dims) { return dims[0] * dims[1] * dims[2]; }
std::string spell_dimensions(const Dimensions& dims);

/// Throws unless all three are finite and none is 0.
Point checked_spacing(const Numbers& spacing);
/// Throws unless all three are finite.
Point checked_origin(const Numbers& origin);

/// Nothing in it has been checked, but for the shape of the lattice.
struct VtkGrid {
  std::string location;  ///< Tells the pieces of a file apart, in messages.
  std::optional<Lattice> lattice;
  Numbers coordinates;
  Numbers connectivity;
  Numbers ends;  ///< Of each cell, in `connectivity`.
  Numbers types;
  std::vector<GridArray> arrays;
};

/// Throws unless the array has a tuple for each of that many points or cells.
void check_length(const GridArray& array, std::size_t tuples);

/// These return the file's pieces.
std::vector<VtkGrid> parse_vtk_xml(Source& source);
std::vector<VtkGrid> parse_legacy_vtk(Source& source);

/// Checks the pieces and joins their solid cells, split into tetrahedra. Arrays of several
/// components give their magnitude.
Mesh to_mesh(const std::vector<VtkGrid>& pieces, Source& source);

/// Throws if the lattice's cells would make too many tetrahedra.
void check_splits(const Lattice& lattice, const InputLimits& limits);

/// Checks the pieces of an image, and joins the array of that name or else the first.
VoxelGrid to_volume(const std::vector<VtkGrid>& pieces, const std::string& field);

}  // namespace datasets
