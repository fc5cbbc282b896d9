// A persistent renderer with markers, and with a hook on one of its two loads.
#include <dvrprof/hooks.hpp>

/// The frame is 16x8. One warp takes its pixels 32 at a time, from the last to the first.
__global__ void persistent(const int* near, const int* far, int* image) {
  DVRPROF_PASS("trace");
#pragma unroll 1
  for (int index = 127 - static_cast<int>(threadIdx.x); index >= 0; index -= 32) {
    DVRPROF_PIXEL(index % 16, index / 16);
    int sum = far[index];
    // A pixel of row y takes y / 2 + 1 steps, so a warp's lanes stay together.
#pragma unroll 1
    for (int step = 0; step <= index / 32; ++step) {
      DVRPROF_LOOP("march");
      DVRPROF_COUNT("steps", 1);
      sum += DVRPROF_LOAD(near[step * 128 + index]);
    }
    image[index] = sum;
  }
}

int main() {
  int* buffers[3] = {};
  for (int*& buffer : buffers) cudaMalloc(&buffer, 4096);
  persistent<<<1, 32>>>(buffers[0], buffers[1], buffers[2]);
  return cudaDeviceSynchronize();
}
