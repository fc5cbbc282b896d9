// No .cu file of this program includes dvrprof.hpp, so it compiles no CUB and simulates on the
// host.
#include <cuda_runtime.h>

#include <dvrprof/dvrprof.hpp>
#include <iostream>

using Kernel = void (*)(int*);
Kernel the_kernel();

int main() try {
  int* values = nullptr;
  cudaMallocManaged(&values, 32 * sizeof(int));
  for (int i = 0; i < 32; ++i) values[i] = i;
  dvrprof::tag("values", values, 32 * sizeof(int));
  dvrprof::begin_frame(32, 1);
  dvrprof::launch(the_kernel(), 1, 32, values);
  const dvrprof::Report report = dvrprof::report();
  cudaDeviceSynchronize();
  std::cout << "value " << values[21] << ", sectors " << report.totals.sectors << ", simulator '"
            << report.simulator << "'\n";
  dvrprof::begin_frame(32, 1);  // a frame that is left open must not spoil the exit
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
