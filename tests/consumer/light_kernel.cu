#include <dvrprof/hooks.hpp>

__global__ void double_each(int* values) {
  DVRPROF_PIXEL(threadIdx.x, 0);
  DVRPROF_SCOPE("double");
  DVRPROF_STORE(values[threadIdx.x], 2 * DVRPROF_LOAD(values[threadIdx.x]));
}

using Kernel = void (*)(int*);
Kernel the_kernel() { return double_each; }
