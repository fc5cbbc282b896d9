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

/// The calling thread's pixel, which may lie outside the frame.
static __device__ inline int2 own_pixel(const MarchJob& job) {
  const int width = job.camera.width;
  const auto block = static_cast<int>(blockIdx.x);
  const auto thread = static_cast<int>(threadIdx.x);
  if (job.tile_width == 0) {
    const int index = block * static_cast<int>(blockDim.x) + thread;
    return {index % width, index / width};
  }
  const int tiles_across = (width + job.tile_width - 1) / job.tile_width;
  const int warps_across = job.tile_width / 8;
  return {
      block % tiles_across * job.tile_width + thread / 32 % warps_across * 8 + thread % 8,
      block / tiles_across * job.tile_height + thread / 32 / warps_across * 4 + thread % 32 / 8};
}

/// How many samples of the lattice the next one stands for. A mistake in it can change the pixel by
/// the light that the stretch absorbs, so steps grow where the volume is thin or lies in shadow.
static __device__ inline float adaptive_span(const MarchJob& job, float opacity,
                                             float transmittance) {
  return fminf(fmaxf(floorf(job.adaptive / (transmittance * opacity * job.step_factor)), 1), 4);
}

template <bool padded>
static __global__ void march(MarchJob job) {
  const int2 at = own_pixel(job);
  if (at.x >= job.camera.width || at.y >= job.camera.height) return;
  DVRPROF_PIXEL(at.x, at.y);
  const int pixel = at.y * job.camera.width + at.x;

  const Volume& volume = job.volume;
  Ray ray{};
  float2 interval{};
  if (job.rays != nullptr) {
    ray = DVRPROF_LOAD(job.rays[pixel]);
    interval = DVRPROF_LOAD(job.intervals[pixel]);
  } else {
    ray = job.camera.ray(at.x, at.y);
    interval = clip(ray, volume.grid.box, {0, INFINITY});
  }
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
      const Hit hit = find_tetrahedron<padded>(volume, leaf - first_leaf, point);
      if (hit.found) {
        const float4 sample = classify(job, interpolate(volume, hit));
        const float span =
            job.adaptive == 0 ? 1 : adaptive_span(job, sample.w, result.transmittance);
        result.add(sample, span * job.step_factor);
        k += span - 1;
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
