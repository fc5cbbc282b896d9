// Trilinear samples of a regular volume in a linear buffer, and their colours.
#pragma once

#include <dvrprof/hooks.hpp>

#include "common/voxel_scene.hpp"

namespace examples {

/// The two voxels around a position along one axis, and the second one's weight.
struct VoxelPair {
  int low, high;
  float weight;

  __device__ VoxelPair(float position, int voxels) {
    const float at = fminf(fmaxf(position - 0.5F, 0), static_cast<float>(voxels - 1));
    low = min(static_cast<int>(at), voxels - 1);
    high = min(low + 1, voxels - 1);
    weight = at - static_cast<float>(low);
  }

  __device__ float mix(float a, float b) const { return a + weight * (b - a); }
};

struct VoxelSample {
  float4 colour;    ///< Not premultiplied, with the opacity of a reference length.
  float3 gradient;  ///< Of the interpolated field, which takes no more loads.
};

static __device__ inline VoxelSample sample_voxels(const VoxelVolume& volume, float3 point) {
  const float3 at = (point - volume.box.low) * volume.voxels_per_length;
  const VoxelPair x(at.x, volume.dims.x);
  const VoxelPair y(at.y, volume.dims.y);
  const VoxelPair z(at.z, volume.dims.z);
  const auto row = [&](int j, int k) {
    const int first = (k * volume.dims.y + j) * volume.dims.x;  // there are at most 2^30 voxels
    return volume.voxels + first;
  };
  // Statements, since the order of a call's arguments is the compiler's choice. Each load is a site
  // of its own, which is how the CPU back end tells them apart.
  const float v000 = DVRPROF_LOAD(row(y.low, z.low)[x.low]);
  const float v100 = DVRPROF_LOAD(row(y.low, z.low)[x.high]);
  const float v010 = DVRPROF_LOAD(row(y.high, z.low)[x.low]);
  const float v110 = DVRPROF_LOAD(row(y.high, z.low)[x.high]);
  const float v001 = DVRPROF_LOAD(row(y.low, z.high)[x.low]);
  const float v101 = DVRPROF_LOAD(row(y.low, z.high)[x.high]);
  const float v011 = DVRPROF_LOAD(row(y.high, z.high)[x.low]);
  const float v111 = DVRPROF_LOAD(row(y.high, z.high)[x.high]);
  const float v00 = x.mix(v000, v100), v10 = x.mix(v010, v110);
  const float v01 = x.mix(v001, v101), v11 = x.mix(v011, v111);
  const float v0 = y.mix(v00, v10), v1 = y.mix(v01, v11);
  const float3 slope = {z.mix(y.mix(v100 - v000, v110 - v010), y.mix(v101 - v001, v111 - v011)),
                        z.mix(v10 - v00, v11 - v01), v1 - v0};
  const int entry = nearest_entry(z.mix(v0, v1), volume.transfer_entries);
  return {DVRPROF_LOAD(volume.transfer_function[entry]), slope * volume.voxels_per_length};
}

}  // namespace examples
