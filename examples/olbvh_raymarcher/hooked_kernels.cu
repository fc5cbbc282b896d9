#include "olbvh_raymarcher/march.cuh"

examples::MarchKernel examples::hooked_march_kernel(bool padded_vertices) {
  return padded_vertices ? march<true> : march<false>;
}
