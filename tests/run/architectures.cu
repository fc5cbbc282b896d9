// Prints which architecture's code runs. That for compute_N makes N loads.
#include <cstdio>

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr int specific_loads = 1000;  // for compute_90a
#else
constexpr int specific_loads = 0;
#endif

__global__ void count_loads(const volatile int* zero, int* loads) {
#ifdef __CUDA_ARCH__
  int count = 0;
#pragma unroll 1
  for (int i = 0; i < __CUDA_ARCH__ / 10 + specific_loads; ++i) count += 1 + *zero;
  *loads = count;
#endif
}

int main() {
  int* memory = nullptr;
  int loads = 0;
  cudaMalloc(&memory, 2 * sizeof(int));
  cudaMemset(memory, 0, sizeof(int));
  count_loads<<<1, 1>>>(memory, memory + 1);
  cudaMemcpy(&loads, memory + 1, sizeof loads, cudaMemcpyDeviceToHost);
  std::printf("%d\n", loads);
  return 0;
}
