// The kernel that is profiled.
#pragma once

#include "common/optics.hpp"
#include "olbvh_raymarcher/traversal.cuh"

namespace examples {

/// Interpolates the transfer function. NaN counts as 0.
static __device__ inline float4 classify(const MarchJob& job, float scalar) {
  const float at = __saturatef(scalar) * static_cast<float>(job.transfer_entries - 1);
  const int entry = min(static_cast<int>(at), job.transfer_entries - 2);
  const float t = at - static_cast<float>(entry);
  const float4 a = DVRPROF_LOAD(job.transfer_function[entry]);
  const float4 b = DVRPROF_LOAD(job.transfer_function[entry + 1]);
  return {a.x + t * (b.x - a.x), a.y + t * (b.y - a.y), a.z + t * (b.z - a.z),
          a.w + t * (b.w - a.w)};
}

static __global__ void march(MarchJob job) {
  const auto pixel = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (pixel >= job.width * job.height) return;
  DVRPROF_PIXEL(pixel % job.width, pixel / job.width);

  const Volume& volume = job.volume;
  const Ray ray = DVRPROF_LOAD(job.rays[pixel]);
  const float2 interval = DVRPROF_LOAD(job.intervals[pixel]);
  const Index first_leaf = DVRPROF_LOAD(volume.level_nodes[volume.depth]);
  Compositor result;
  Index samples = 0;
  // Samples lie on a fixed lattice, so t comes from k and is never accumulated.
  const auto position = [&](float k) { return interval.x + (k + 0.5F) * job.step; };
  float k = 0;
#pragma unroll 1
  while (position(k) < interval.y && result.transmittance >= job.termination) {
    DVRPROF_SCOPE("sample");
    ++samples;
    const float t = position(k);
    k += 1;
    const float3 point = ray.origin + t * ray.direction;
    const Index leaf = find_leaf(volume, point, first_leaf);
    bool empty = true;
    if (leaf != no_node) {
      const Hit hit = find_tetrahedron(volume, leaf - first_leaf, point);
      if (hit.found) {
        result.add(classify(job, interpolate(volume, hit)), job.step_factor);
        empty = false;
      } else if (job.skip_empty_space) {
        empty = DVRPROF_LOAD(volume.boundary_flags[leaf]) == 0;
      }
    }
    if (empty && job.skip_empty_space) {
      const float entry = next_boundary(volume, ray, {t, interval.y}, first_leaf);
      k = fmaxf(k, floorf((entry - interval.x) / job.step - 0.5F));
    }
  }
  DVRPROF_STORE(job.image[pixel], result.result());
  DVRPROF_STORE(job.samples[pixel], samples);
}

}  // namespace examples
