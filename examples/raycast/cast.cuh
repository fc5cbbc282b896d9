// The kernel that is profiled: a thread for each pixel, with trilinear samples from a linear buffer
// and early termination.
#pragma once

#include <dvrprof/hooks.hpp>

#include "common/camera.hpp"
#include "common/optics.hpp"

namespace examples {

/// Lengths are in reference lengths. Each voxel fills a box around its value.
struct CastJob {
  const float* voxels;  ///< x runs fastest. 0 and 1 are the ends of the transfer function.
  int3 dims;
  float3 voxels_per_length;
  Box box;
  const float4* transfer_function;
  int transfer_entries;
  float step;
  float termination;  ///< A ray ends when its transmittance falls below this.
  Camera camera;
  float4* image;  ///< Premultiplied colour, and opacity.
};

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

static __device__ inline float sample_voxels(const CastJob& job, float3 point) {
  const float3 at = (point - job.box.low) * job.voxels_per_length;
  const VoxelPair x(at.x, job.dims.x);
  const VoxelPair y(at.y, job.dims.y);
  const VoxelPair z(at.z, job.dims.z);
  const auto row = [&](int j, int k) {
    const int first = (k * job.dims.y + j) * job.dims.x;  // there are at most 2^30 voxels
    return job.voxels + first;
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
  return z.mix(y.mix(x.mix(v000, v100), x.mix(v010, v110)),
               y.mix(x.mix(v001, v101), x.mix(v011, v111)));
}

static __global__ void cast_rays(CastJob job) {
  const auto x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (x >= job.camera.width || y >= job.camera.height) return;
  DVRPROF_PIXEL(x, y);

  const Ray ray = job.camera.ray(x, y);
  const float2 interval = clip(ray, job.box, {0, INFINITY});
  // Samples lie on a fixed lattice, so t comes from k and is never accumulated.
  const auto position = [&](int k) {
    return interval.x + (static_cast<float>(k) + 0.5F) * job.step;
  };
  Compositor result;
#pragma unroll 1
  for (int k = 0; position(k) < interval.y && result.transmittance >= job.termination; ++k) {
    DVRPROF_SCOPE("sample");
    const float scalar = sample_voxels(job, ray.origin + position(k) * ray.direction);
    // The nearest entry. NaN counts as 0.
    const auto entry =
        static_cast<int>(rintf(__saturatef(scalar) * static_cast<float>(job.transfer_entries - 1)));
    result.add(DVRPROF_LOAD(job.transfer_function[entry]), job.step);
  }
  DVRPROF_STORE(job.image[y * job.camera.width + x], result.result());
}

}  // namespace examples
