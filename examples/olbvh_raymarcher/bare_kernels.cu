#ifndef DVRPROF_DISABLE
#define DVRPROF_DISABLE
#endif
#include "olbvh_raymarcher/march.cuh"

namespace examples {

static __global__ void make_rays(MarchJob job, Camera camera) {
  const auto pixel = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (pixel >= job.width * job.height) return;
  const Ray ray = camera.ray(pixel % job.width, pixel / job.width);
  job.rays[pixel] = ray;
  job.intervals[pixel] = clip(ray, job.volume.grid.box, {0, INFINITY});
}

RayKernel ray_kernel() { return make_rays; }
MarchKernel bare_march_kernel() { return march; }

}  // namespace examples
