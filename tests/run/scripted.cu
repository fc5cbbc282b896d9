// Follows a script from a file: for each thread its number of steps, and then the index of each.
#include <fstream>
#include <iterator>
#include <vector>

constexpr int most_steps = 8;

__global__ void follow(const int* script, const double* data, double* out) {
  __shared__ int tile[1024];
  int entries[32];
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = static_cast<int>(i);
#pragma unroll 1
  for (int i = 0; i < 32; ++i) entries[i] = i;
  __syncthreads();
  const int* const own = script + size_t{thread} * (1 + most_steps);
  double sum = 0;
#pragma unroll 1
  for (int step = 1; step <= own[0]; ++step) {
    const int index = own[step];
    sum += data[index] + tile[index % 1024] + entries[index % 32];
  }
  out[thread] = sum;
}

int main(int /*count*/, char** arguments) {
  std::ifstream file(arguments[1]);
  unsigned blocks = 0, threads = 0;
  file >> blocks >> threads;
  const std::vector<int> words(std::istream_iterator<int>(file), {});
  int* script = nullptr;
  double *data = nullptr, *out = nullptr;
  cudaMalloc(&script, sizeof(int) * words.size());
  cudaMalloc(&data, sizeof(double) * 4096);
  cudaMalloc(&out, sizeof(double) * blocks * threads);
  cudaMemcpy(script, words.data(), sizeof(int) * words.size(), cudaMemcpyHostToDevice);
  follow<<<blocks, threads>>>(script, data, out);
  return cudaDeviceSynchronize();
}
