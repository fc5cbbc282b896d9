// Small volumes and views, whose images can be worked out.
#pragma once

#include <cstring>
#include <functional>

#include "common/camera.hpp"
#include "common/voxel_scene.hpp"

namespace testing {

/// value(x, y, z) takes lengths in voxels from the middle.
inline datasets::VoxelGrid make_grid(datasets::Dimensions dims,
                                     const std::function<double(double, double, double)>& value) {
  datasets::VoxelGrid grid;
  grid.dims = dims;
  for (std::size_t i = 0; i < dims[0] * dims[1] * dims[2]; ++i) {
    const auto centred = [&](std::size_t index, int axis) {
      return double(index % dims[axis]) + 0.5 - double(dims[axis]) / 2;
    };
    grid.values.push_back(
        float(value(centred(i, 0), centred(i / dims[0], 1), centred(i / dims[0] / dims[1], 2))));
  }
  return grid;
}

/// Values 0 and 1 get the two colours and opacities.
inline examples::Look two_stops(std::array<double, 4> low, std::array<double, 4> high) {
  return {{{0, 1}}, 1, {{0, low}, {1, high}}};
}

/// Parallel rays along +z through the middle, with x to the right and y down.
inline examples::Camera along_z(int width, int height, float pitch) {
  return {{0, 0, 0}, {pitch, 0, 0}, {0, pitch, 0}, {0, 0, -256}, true, width, height};
}

/// Two blobs, one of which is dense enough to end rays.
inline datasets::VoxelGrid blobs() {
  return make_grid({12, 10, 14}, [](double x, double y, double z) {
    return std::exp(-(x * x + y * y + z * z) / 9) +
           0.4 * std::exp(-((x - 3) * (x - 3) + (y + 2) * (y + 2) + (z + 4) * (z + 4)) / 4);
  });
}

inline examples::Camera oblique(const std::vector<float3>& points, int width, int height,
                                double field_of_view) {
  examples::View view;
  view.width = width;
  view.height = height;
  view.field_of_view = field_of_view;
  return examples::frame_points(points, view);
}

inline double largest_difference(const std::vector<float4>& a, const std::vector<float4>& b) {
  double most = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    for (const float gap : {a[i].x - b[i].x, a[i].y - b[i].y, a[i].z - b[i].z, a[i].w - b[i].w})
      most = std::isnan(gap) ? INFINITY : std::max<double>(most, std::abs(gap));
  }
  return most;
}

}  // namespace testing
