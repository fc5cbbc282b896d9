// Only compiled, to PTX: with hooks, with DVRPROF_DISABLE, and as it was before it was wrapped.
#ifndef TEST_UNWRAPPED
#include <dvrprof/hooks.hpp>
#endif

extern "C" __global__ void sum_corners(const float3* vertices, const int* corners, float* out,
                                       int count) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#ifdef TEST_UNWRAPPED
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const float3 vertex = vertices[corners[x + i]];
    sum += vertex.x * vertex.y + vertex.z;
  }
  out[x] = sum;
#else
  DVRPROF_PIXEL(x, blockIdx.y);
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    DVRPROF_SCOPE("corner");
    const float3 vertex = DVRPROF_LOAD(vertices[DVRPROF_LOAD(corners[x + i])]);
    sum += vertex.x * vertex.y + vertex.z;
  }
  DVRPROF_STORE(out[x], sum);
#endif
}
