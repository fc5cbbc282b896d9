// The parsed form of both legacy and XML VTK files: pieces of a grid, each made of arrays.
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

/// The geometry of a structured grid, whose cells are implicit. x varies fastest.
struct Lattice {
  enum class Kind : std::uint8_t { image, rectilinear, curvilinear };

  Kind kind = Kind::image;
  /// Points along each axis, validated by checked_dimensions().
  Dimensions points{};
  std::array<std::int64_t, 3> first{};  ///< Index of the piece's first point in the whole grid.
  Point origin{}, spacing{1, 1, 1};     ///< Used by an image only.
  std::array<Numbers, 3> ticks;         ///< A rectilinear grid's coordinates along each axis.

  /// The cells along each axis. As in VTK, an axis with one point has one cell.
  Dimensions cells() const {
    const auto along = [&](int axis) { return std::max<std::size_t>(points[axis] - 1, 1); };
    return {along(0), along(1), along(2)};
  }
};

/// Converts three sizes. Throws unless each is a positive integer, and their product is below 2^40.
Dimensions checked_dimensions(const Numbers& sizes);
inline std::size_t product(const Dimensions& dims) { return dims[0] * dims[1] * dims[2]; }
std::string spell_dimensions(const Dimensions& dims);

/// Converts three spacings. Throws unless all are finite and nonzero.
Point checked_spacing(const Numbers& spacing);
/// Converts three coordinates. Throws unless all are finite.
Point checked_origin(const Numbers& origin);

/// One piece of a VTK file, as parsed. Only the lattice's dimensions have been validated.
struct VtkGrid {
  std::string location;  ///< Names the piece in error messages.
  std::optional<Lattice> lattice;
  Numbers coordinates;
  Numbers connectivity;
  Numbers ends;  ///< For each cell, the end of its point indices in `connectivity`.
  Numbers types;
  std::vector<GridArray> arrays;
};

/// Throws unless the array has exactly `tuples` tuples, one per point or cell.
void check_length(const GridArray& array, std::size_t tuples);

/// Parse a VTK file into its pieces.
std::vector<VtkGrid> parse_vtk_xml(Source& source);
std::vector<VtkGrid> parse_legacy_vtk(Source& source);

/// Validates the pieces, splits their 3D cells into tetrahedra and joins them into one mesh. An
/// array with several components becomes a field of its magnitudes.
Mesh to_mesh(const std::vector<VtkGrid>& pieces, Source& source);

/// Throws if splitting the lattice's cells would exceed limits.tetrahedra.
void check_splits(const Lattice& lattice, const InputLimits& limits);

/// Validates an image's pieces, and joins the array `field` (by default the first) into a volume.
VoxelGrid to_volume(const std::vector<VtkGrid>& pieces, const std::string& field);

}  // namespace datasets
