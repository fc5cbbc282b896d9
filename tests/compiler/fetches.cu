// One warp makes 1000 trilinear fetches: outside a frame, or in one if there is an argument.
#include <dvrprof/dvrprof.hpp>

#include "common/buffer.hpp"

static __global__ void fetch_along_rays(cudaTextureObject_t volume, float* sums) {
  const unsigned x = threadIdx.x % 8, y = threadIdx.x / 8;
  float sum = 0;
#pragma unroll 1
  for (int step = 0; step < 1000; ++step)
    sum += DVRPROF_TEX3D(float, volume, float(x), float(y), 0.03F * float(step));
  sums[threadIdx.x] = sum;
}

int main(int argc, char** /*argv*/) try {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{};
  examples::check(cudaMalloc3DArray(&resource.res.array.array, &format, {32, 32, 32}));
  cudaTextureDesc sampling{};
  sampling.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t volume = 0;
  examples::check(cudaCreateTextureObject(&volume, &resource, &sampling, nullptr));
  const examples::Buffer<float> sums(32);

  dvrprof::tag_texture("volume", volume);
  if (argc > 1) dvrprof::begin_frame(1, 1);
  dvrprof::launch(fetch_along_rays, 1, 32, volume, sums.data());
  // A trilinear fetch is a request for each of two slices.
  return argc > 1 && dvrprof::report().texture("volume").totals.requests < 1900 ? 1 : 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
