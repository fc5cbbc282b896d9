// A regular volume, ready to be rendered.
#pragma once

#include <vector>

#include "common/buffer.hpp"
#include "common/optics.hpp"
#include "datasets/voxel_grid.hpp"

namespace examples {

/// What kernels get of it. Lengths are in reference lengths, and each voxel fills a box around its
/// value.
struct VoxelVolume {
  const float* voxels;  ///< x runs fastest. 0 and 1 are the ends of the transfer function.
  int3 dims;
  float3 voxels_per_length;
  Box box;
  const float4* transfer_function;
  int transfer_entries;
  float step;
};

class VoxelScene {
 public:
  /// The reference length is the mean spacing, and `step` is a multiple of it.
  VoxelScene(datasets::VoxelGrid grid, const Look& look, double step);

  const VoxelVolume& volume() const { return volume_; }
  std::vector<float3> corners() const;
  std::vector<NamedBuffer> buffers() const;

 private:
  Buffer<float> voxels_;
  Buffer<float4> transfer_function_;
  VoxelVolume volume_{};
};

}  // namespace examples
