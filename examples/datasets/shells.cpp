#include <algorithm>
#include <cmath>

#include "datasets/voxel_grid.hpp"

namespace datasets {

VoxelGrid make_shells() {
  constexpr std::size_t side = 96;
  VoxelGrid volume;
  volume.dims = {side, side, side};
  volume.name = "density";
  const auto centred = [](std::size_t index) {
    return (2 * static_cast<double>(index % side) + 1) / side - 1;
  };
  const auto bump = [](double distance) { return std::exp(-distance * distance); };
  for (std::size_t i = 0; i < side * side * side; ++i) {
    const double x = centred(i);
    const double y = centred(i / side);
    const double z = centred(i / side / side);
    const double radius = std::hypot(x, y, z);
    // A gyroid of frequency k cuts holes in a shell: the factor is 0 in a hole, and 1 elsewhere.
    const auto kept = [&](double k) {
      const double gyroid = std::sin(k * x) * std::cos(k * y) + std::sin(k * y) * std::cos(k * z) +
                            std::sin(k * z) * std::cos(k * x);
      return std::clamp(2.5 - 5 * std::abs(gyroid), 0.0, 1.0);
    };
    volume.values.push_back(static_cast<float>(bump(radius / 0.36) +
                                               0.7 * kept(9) * bump((radius - 0.58) / 0.05) +
                                               0.35 * kept(7) * bump((radius - 0.88) / 0.05)));
  }
  return volume;
}

}  // namespace datasets
