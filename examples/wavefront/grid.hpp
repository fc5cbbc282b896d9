// Stands for a header that the renderer's author does not own: it knows nothing of the profiler.
#pragma once

#include <cuda_runtime.h>

#include <cmath>

namespace wavefront {

/// A cube of values that spans -1 to 1. `Pointer` is anything that can be indexed.
template <class Pointer>
struct Grid {
  Pointer values;
  int side;

  __device__ float at(int x, int y, int z) const { return values[(z * side + y) * side + x]; }

  __device__ float sample(float3 point) const {
    float fx = 0, fy = 0, fz = 0;
    const int x = cell(point.x, fx), y = cell(point.y, fy), z = cell(point.z, fz);
    const auto mix = [](float a, float b, float t) { return a + t * (b - a); };
    float rows[4];
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const Pointer pair = values + (((z + row / 2) * side + y + row % 2) * side + x);
      const float left = pair[0];
      const float right = pair[1];
      rows[row] = mix(left, right, fx);
    }
    return mix(mix(rows[0], rows[1], fy), mix(rows[2], rows[3], fy), fz);
  }

 private:
  __device__ int cell(float coordinate, float& fraction) const {
    const auto last = static_cast<float>(side - 1);
    const float position = fminf(fmaxf(0.5F * (coordinate + 1) * last, 0), last);
    const float lower = fminf(floorf(position), last - 1);
    fraction = position - lower;
    return static_cast<int>(lower);
  }
};

}  // namespace wavefront
