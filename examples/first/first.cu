// Turns an image by a quarter, and shows what reading down its columns costs.
#include <dvrprof/dvrprof.hpp>
#include <iostream>

__global__ void turn(const float* in, float* out, unsigned size) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= size || y >= size) return;
  DVRPROF_PIXEL(x, y);
  DVRPROF_STORE(out[y * size + x], DVRPROF_LOAD(in[x * size + size - 1 - y]));
}

int main() try {
  const unsigned size = 256;
  const size_t bytes = sizeof(float) * size * size;
  float* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemset(in, 0, bytes);

  dvrprof::Options options;
  options.registers_per_thread = 10;  // from nvcc -DDVRPROF_DISABLE --resource-usage
  dvrprof::begin_frame(size, size, options);
  dvrprof::tag("in", in, bytes);
  dvrprof::tag("out", out, bytes);
  dvrprof::launch(turn, dim3(size / 32, size / 4), dim3(32, 4), in, out, size);  // or <<<...>>>
  const dvrprof::Report report = dvrprof::report();

  std::cout << report.summary();
  report.write_json("frame.json");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
