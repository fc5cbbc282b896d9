// A kernel's registers limit its blocks, as on a GPU. It prints their number.
#include "check.hpp"
#include "many_registers.cuh"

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
