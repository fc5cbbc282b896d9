// The sweep in one launch. An item is a window of 32 samples of one ray, and a warp runs it. Each
// starts as soon as those that it depends on have ended, so the front takes any shape.
#pragma once

#include <cstring>
#include <dvrprof/scheduler.hpp>

#include "ipsvi/sweep.cuh"

namespace examples {

struct SampleWindow {
  int i, j, w;
};

/// A window waits for the one before it on its ray, and for those of the line before within one ray
/// and `reach` windows. It reads only some of those, but the others read what it overwrites.
struct SweepFront {
  Sweep sweep;
  int windows, reach;
  unsigned* ended;  ///< For each window, how many of those that it waits for have ended.

  __device__ SampleWindow seed(unsigned long long i) const { return {static_cast<int>(i), 0, 0}; }

  __device__ void run(SampleWindow window, const dvrprof::Spawner<SampleWindow>& spawn) const {
    const auto lane = static_cast<int>(threadIdx.x % 32);
    const int2 pixel = sweep.pixel(window.i, window.j);
    DVRPROF_PIXEL(pixel.x, pixel.y);
    Compositor result;
    if (const int k = 32 * window.w + lane; k < sweep.samples)
      sweep.add_sample<true>(sweep.camera.ray(pixel.x, pixel.y), window.i, window.j, k, result);
    result = join_lanes(result);
    if (lane == 0) {
      // Between windows, the pixel holds the ray's colour and transmittance.
      float4* const ray = &sweep.image[pixel.y * sweep.camera.width + pixel.x];
      if (window.w != 0) {
        const float4 before = DVRPROF_LDCG(ray);
        result = Compositor{{before.x, before.y, before.z}, before.w}.over(result);
      }
      float4 after = result.result();
      if (window.w + 1 != windows) after.w = result.transmittance;
      DVRPROF_STORE(*ray, after);
    }
    __threadfence();
    __syncwarp();
    release_successors(window, lane, spawn);
  }

 private:
  static __device__ float2 from_higher_lane(float2 pair, unsigned distance) {
    unsigned long long bits = 0;
    memcpy(&bits, &pair, sizeof bits);
    bits = __shfl_down_sync(~0U, bits, distance);
    memcpy(&pair, &bits, sizeof bits);
    return pair;
  }

  /// Lane 0 gets the lanes' samples, composited in order.
  static __device__ Compositor join_lanes(Compositor own) {
    if (__all_sync(~0U, own.transmittance == 1 ? 1 : 0) != 0) return own;
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
      const float2 a = from_higher_lane({own.colour.x, own.colour.y}, distance);
      const float2 b = from_higher_lane({own.colour.z, own.transmittance}, distance);
      own = own.over({{a.x, a.y, b.x}, b.y});
    }
    return own;
  }

  __device__ unsigned predecessors(SampleWindow of) const {
    const auto within = [](int middle, int radius, int count) {
      return min(middle + radius, count - 1) - max(middle - radius, 0) + 1;
    };
    return (of.w != 0 ? 1 : 0) +
           (of.j != 0 ? within(of.i, 1, sweep.rays) * within(of.w, reach, windows) : 0);
  }

  /// Whoever ends last starts the successor. Earlier lines go first, which keeps the front short.
  __device__ void release_successors(SampleWindow window, int lane,
                                     const dvrprof::Spawner<SampleWindow>& spawn) const {
    const int on_next_line = 3 * (2 * reach + 1);
#pragma unroll 1
    for (int n = lane; n <= on_next_line; n += 32) {
      DVRPROF_SCOPE("dependencies");
      const SampleWindow next = n == on_next_line ? SampleWindow{window.i, window.j, window.w + 1}
                                                  : SampleWindow{window.i + n % 3 - 1, window.j + 1,
                                                                 window.w + n / 3 - reach};
      if (next.i < 0 || next.i >= sweep.rays || next.j == sweep.lines || next.w < 0 ||
          next.w >= windows) {
        continue;
      }
      const std::size_t index =
          (static_cast<std::size_t>(next.j) * sweep.rays + next.i) * windows + next.w;
      if (atomicAdd(DVRPROF_ATOMIC(&ended[index]), 1U) + 1 != predecessors(next)) continue;
      __threadfence();
      spawn(next, next.j == window.j ? 1 : 0);
    }
  }
};

}  // namespace examples
