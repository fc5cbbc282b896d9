#include "common/voxel_scene.hpp"

#include <stdexcept>

namespace examples {
namespace {

/// Air and noise are clear, soft matter is faint, and what is dense ends a ray in a few voxels.
std::vector<TransferStop> scan_stops() {
  return {{0, {0.20, 0.45, 0.20, 0}},       {0.11, {0.20, 0.45, 0.20, 0}},
          {0.17, {0.36, 0.72, 0.28, 0.16}}, {0.26, {0.85, 0.50, 0.28, 0.25}},
          {0.55, {1.00, 0.78, 0.48, 0.50}}, {1, {1.00, 0.97, 0.92, 0.80}}};
}

/// Maps the ends of the transfer function to 0 and 1.
void normalise(std::vector<float>& values, const Look& look) {
  datasets::ValueRange range;
  for (const float value : values) range.add(value);
  if (std::isnan(range.least)) throw std::runtime_error("the volume has no finite value");
  if (range.least == range.most) range.least -= std::abs(range.least) + 1;
  const auto [low, high] = look.range.value_or(std::array<double, 2>{range.least, range.most});
  if (low == high) throw std::runtime_error("the two ends of --range must differ");
  for (float& value : values) value = static_cast<float>((value - low) / (high - low));
}

}  // namespace

VoxelScene::VoxelScene(datasets::VoxelGrid grid, const Look& look, double step) {
  const double reference = grid.spacing[0] / 3 + grid.spacing[1] / 3 + grid.spacing[2] / 3;
  const auto side = [&](int axis) {
    return static_cast<float>(std::max(grid.spacing[axis] / reference, 1e-6));
  };
  const auto count = [&](int axis) { return static_cast<int>(grid.dims[axis]); };
  const auto extent = [&](int axis) { return side(axis) * static_cast<float>(count(axis)); };
  const float3 half = 0.5F * float3{extent(0), extent(1), extent(2)};
  if (2 * length(half) / step > 1e6)
    throw std::runtime_error("a ray could take over a million steps; raise --step");

  normalise(grid.values, look);
  voxels_ = Buffer<float>(grid.values);
  transfer_function_ =
      Buffer<float4>(sample_stops(look.stops.empty() ? scan_stops() : look.stops, look.opacity));
  volume_ = {voxels_.data(),
             {count(0), count(1), count(2)},
             {1 / side(0), 1 / side(1), 1 / side(2)},
             {-1.0F * half, half},
             transfer_function_.data(),
             static_cast<int>(transfer_function_.size()),
             static_cast<float>(step)};
}

std::vector<float3> VoxelScene::corners() const {
  std::vector<float3> corners;
  for (int i = 0; i < 8; ++i) {
    const auto sign = [&](int bit) { return (i & bit) != 0 ? 1.0F : -1.0F; };
    corners.push_back(volume_.box.high * float3{sign(1), sign(2), sign(4)});
  }
  return corners;
}

std::vector<NamedBuffer> VoxelScene::buffers() const {
  return {voxels_.named("volume"), transfer_function_.named("transfer function")};
}

}  // namespace examples
