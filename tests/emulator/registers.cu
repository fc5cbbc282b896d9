// A kernel's registers limit its blocks, as on a GPU. It prints their number.
#include "check.hpp"

__global__ void stir(float* values, int turns) {
  constexpr int count = 96;
  float kept[count];
#pragma unroll
  for (int i = 0; i < count; ++i) kept[i] = values[i];
  for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
    for (int i = 0; i < count; ++i) kept[i] *= kept[(i + 1) % count];
  }
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = kept[i];
}

int main() {
  const Dev<float> values(96);
  cudaFuncAttributes attributes{};
  OK(cudaFuncGetAttributes(&attributes, stir));
  std::printf("%d registers\n", attributes.numRegs);
  // Each of the 4 files of 16,384 registers holds 4 warps.
  CHECK(attributes.numRegs > 96 && attributes.numRegs <= 128);
  CHECK(attributes.maxThreadsPerBlock == 512);
  int blocks = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, stir, 128, 0));
  CHECK(blocks == 4);

  stir<<<1, 544>>>(values.p, 1);
  CHECK(cudaGetLastError() == cudaErrorLaunchOutOfResources);
  stir<<<1, 512>>>(values.p, 1);
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
  return 0;
}
