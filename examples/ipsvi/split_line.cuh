// One line of the sweep, for splitting. An item is a ray, and an iteration is a sample. The light
// of a sample comes from the line before, so all of a ray's samples can be lit at once.
#pragma once

#include "ipsvi/sweep.cuh"

namespace examples {

struct SplitLine {
  struct State {
    int i, k;
    Ray ray;
    Compositor result;
  };
  using Probe = Layer;

  Sweep sweep;
  int j;

  __device__ int seed(unsigned long long i) const { return static_cast<int>(i); }

  __device__ State resume(int i) const {
    const int2 pixel = sweep.pixel(i, j);
    DVRPROF_PIXEL(pixel.x, pixel.y);
    return {i, 0, sweep.camera.ray(pixel.x, pixel.y), {}};
  }

  __device__ bool is_live(const State& state) const { return state.k < sweep.samples; }

  /// No ray ends early, so every sample is reached, and may store its light at once.
  __device__ bool probe(const State& state, unsigned ahead, Layer& found) const {
    bool is_found = false;
    if (const int k = state.k + static_cast<int>(ahead); k < sweep.samples)
      sweep.light_sample<false>(state.ray, state.i, j, k,
                                [&](Layer layer) { found = layer, is_found = true; });
    return is_found;
  }

  __device__ void fold(State& state, Layer layer) const { state.result.add(layer); }
  __device__ void advance(State& state, unsigned samples) const {
    state.k += static_cast<int>(samples);
  }

  __device__ void finish(const State& state) const {
    const int2 pixel = sweep.pixel(state.i, j);
    DVRPROF_STORE(sweep.image[pixel.y * sweep.camera.width + pixel.x], state.result.result());
  }
};

}  // namespace examples
