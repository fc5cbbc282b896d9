// Only compiled, to PTX. Each kernel loads one whole struct and uses every member.
#include "compiler/structs.hpp"

namespace testing {

template <class T, std::size_t count, std::size_t alignment>
__device__ double sum(Array<T, count, alignment> array) {
  double total = 0;
  for (const T member : array.members) total += member;
  return total;
}

template <class A, class B, class C>
__device__ double sum(Mixed<A, B, C> mixed) {
  return 0.0 + mixed.a + mixed.b + mixed.c;
}

#define KERNEL(name, ...)                                               \
  extern "C" __global__ void name(const __VA_ARGS__* in, double* out) { \
    out[threadIdx.x] = sum(in[threadIdx.x]);                            \
  }
TEST_STRUCTS(KERNEL)

}  // namespace testing
