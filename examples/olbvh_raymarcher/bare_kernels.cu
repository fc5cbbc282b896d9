#ifndef DVRPROF_DISABLE
#define DVRPROF_DISABLE
#endif
#include "olbvh_raymarcher/march.cuh"

namespace examples {

static __global__ void make_rays(MarchJob job) {
  const Camera& camera = job.camera;
  const auto pixel = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (pixel >= camera.width * camera.height) return;
  const Ray ray = camera.ray(pixel % camera.width, pixel / camera.width);
  job.rays[pixel] = ray;
  job.intervals[pixel] = clip(ray, job.volume.grid.box, {0, INFINITY});
}

MarchKernel ray_kernel() { return make_rays; }
MarchKernel bare_march_kernel(bool padded_vertices) {
  return padded_vertices ? march<true> : march<false>;
}

}  // namespace examples
