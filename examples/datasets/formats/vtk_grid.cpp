#include "datasets/formats/vtk_grid.hpp"

#include <cmath>

namespace datasets {

Dimensions checked_dimensions(const Numbers& sizes) {
  constexpr std::size_t limit = std::size_t{1} << 40;
  Dimensions dims{};
  for (int axis = 0; axis < 3; ++axis) {
    if (!is_index(sizes[axis] - 1, limit)) {
      throw FormatError("a size must be a whole number from 1 on, not " +
                        spell_number(sizes[axis]));
    }
    dims[axis] = static_cast<std::size_t>(sizes[axis]);
  }
  if (!is_index(sizes[0] * sizes[1] * sizes[2], limit))
    throw FormatError("a grid of " + spell_dimensions(dims) + " is too large");
  return dims;
}

std::string spell_dimensions(const Dimensions& dims) {
  return std::to_string(dims[0]) + 'x' + std::to_string(dims[1]) + 'x' + std::to_string(dims[2]);
}

Point checked_spacing(const Numbers& spacing) {
  for (const double step : spacing) {
    if (!std::isnormal(step))
      throw FormatError("a spacing must be finite and not 0, but one is " + spell_number(step));
  }
  return {spacing[0], spacing[1], spacing[2]};
}

Point checked_origin(const Numbers& origin) {
  if (!std::isfinite(origin[0] + origin[1] + origin[2]))
    throw FormatError("the origin is not finite");
  return {origin[0], origin[1], origin[2]};
}

void check_length(const GridArray& array, std::size_t tuples) {
  if (array.components == 0 || array.values.size() % array.components != 0 ||
      array.values.size() / array.components != tuples) {
    throw FormatError("the array " + excerpt(array.name) + " has " +
                      std::to_string(array.values.size()) + " values for " +
                      std::to_string(tuples) + (array.on_cells ? " cells" : " points"));
  }
}

}  // namespace datasets
