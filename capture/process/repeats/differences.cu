#include <algorithm>

#include "capture/process/repeats/differences.hpp"
#include "dvrprof/detail/cuda_memory.hpp"

namespace run {
namespace {

/// The first `words` of 16 bytes are compared whole, and the rest byte by byte.
__global__ void compare_bytes(const char* a, const char* b, size_t words, size_t bytes,
                              unsigned* differs) {
  const size_t first = size_t{blockIdx.x} * blockDim.x + threadIdx.x,
               step = size_t{gridDim.x} * blockDim.x;
  unsigned bits = 0;
  for (size_t i = first; i < words; i += step) {
    const uint4 x = reinterpret_cast<const uint4*>(a)[i], y = reinterpret_cast<const uint4*>(b)[i];
    bits |= (x.x ^ y.x) | (x.y ^ y.y) | (x.z ^ y.z) | (x.w ^ y.w);
  }
  for (size_t i = 16 * words + first; i < bytes; i += step) bits |= a[i] != b[i] ? 1 : 0;
  if (bits != 0) *differs = 1;
}

}  // namespace

void find_difference(const void* a, const void* b, size_t bytes, unsigned* differs) {
  constexpr size_t threads = 256, most_blocks = 1024;
  const bool is_aligned = (reinterpret_cast<size_t>(a) | reinterpret_cast<size_t>(b)) % 16 == 0;
  const auto blocks = static_cast<unsigned>(std::min(most_blocks, bytes / (64 * threads) + 1));
  compare_bytes<<<blocks, threads>>>(static_cast<const char*>(a), static_cast<const char*>(b),
                                     is_aligned ? bytes / 16 : 0, bytes, differs);
  dvrprof::detail::check_cuda(cudaGetLastError(), "compare the launch's memory");
}

}  // namespace run
