// What all schedules of the sweep do for one sample.
#pragma once

#include "common/voxel_sampler.cuh"
#include "ipsvi/sweeper.hpp"

namespace examples {

struct Sweep : SweepPlan {
  VoxelVolume volume;
  Camera camera;
  float ambient;
  /// The light that left each sample. Line j writes half j mod 2. The strides suit the schedule, so
  /// that a warp's lanes are neighbours.
  float* cache;
  int ray_stride, sample_stride;
  float* arrivals;  ///< May be null.
  float4* image;

  __device__ float* cached(int i, int j, int k) const {
    const int index = j % 2 * rays * samples + i * ray_stride + k * sample_stride;
    return cache + index;
  }

  /// L1 does not see what other SMs write during a launch, so then the load must bypass it. A tap
  /// without weight is not read, since nothing waits for its writer.
  template <bool same_launch>
  __device__ float tap(int i, int j, int k, float weight) const {
    DVRPROF_SCOPE("light");
    if (weight == 0 || j < 0 || i < 0 || i >= rays || k < 0 || k >= samples) return weight;
    if constexpr (same_launch) {
      return weight * DVRPROF_LDCG(cached(i, j, k));
    } else {
      return weight * DVRPROF_LOAD(*cached(i, j, k));
    }
  }

  template <bool same_launch>
  __device__ float arriving(int i, int j, int k) const {
    const float ray_back = floorf(-ray_shift), sample_back = floorf(-sample_shift);
    const float u = -ray_shift - ray_back, v = -sample_shift - sample_back;
    float light = 0;
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int di = corner % 2, dk = corner / 2;
      light += tap<same_launch>(i + static_cast<int>(ray_back) + di, j - 1,
                                k + static_cast<int>(sample_back) + dk,
                                (di != 0 ? u : 1 - u) * (dk != 0 ? v : 1 - v));
    }
    return light;
  }

  /// Carries the light through a sample, and calls add(layer) unless that is transparent. No ray
  /// ends early: what it hides can still shadow later lines.
  template <bool same_launch, class Add>
  __device__ void light_sample(const Ray& ray, int i, int j, int k, const Add& add) const {
    DVRPROF_LOOP("sample");
    const float in = arriving<same_launch>(i, j, k);
    const float3 point =
        ray.origin + (start + (static_cast<float>(k) + 0.5F) * volume.step) * ray.direction;
    const float3 half = volume.box.high;
    float out = in;
    if (fabsf(point.x) <= half.x && fabsf(point.y) <= half.y && fabsf(point.z) <= half.z) {
      const float4 colour = sample_voxels(volume, point).colour;
      if (colour.w > 0) {
        out *= transmittance_of(colour.w, distance);
        add(layer_of(dimmed(colour, ambient + (1 - ambient) * in), volume.step));
      }
    }
    DVRPROF_STORE(*cached(i, j, k), out);
    if (arrivals != nullptr) arrivals[(static_cast<std::size_t>(j) * rays + i) * samples + k] = in;
  }

  template <bool same_launch>
  __device__ void add_sample(const Ray& ray, int i, int j, int k, Compositor& result) const {
    light_sample<same_launch>(ray, i, j, k, [&](Layer layer) { result.add(layer); });
  }
};

}  // namespace examples
