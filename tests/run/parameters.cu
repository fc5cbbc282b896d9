// Parameter lists that a reader of the source could get wrong. The buffers differ in size.
#include <cstddef>

using Voxel = float;
#define TWO_BUFFERS const float *hidden_a, const float *hidden_b
#define NOTHING
#define RESTRICT __restrict__
#define POINTER(name) const float* name

__device__ float sink;

// clang-format off
__global__ void by_type(
#ifdef PACKED
    const unsigned char* packed
#else
    const float* density
#endif
    , const float* table) { sink = *density + *table; }

__global__ void by_count(const float* near, /* const float* middle, */
#if defined(MASKED) && \
    MASKED > 1
    const float* mask,  // (if any
#endif
#if 0
    const float* never,
#endif
    const Voxel* RESTRICT far) { sink = *near + *far; }

__global__ void same_types(
#ifndef COARSE
    const float* fine,
#else
    const float* coarse,
#endif
    const float* __restrict__ colours) { sink = *fine + *colours; }

__global__ void macro_and_condition(TWO_BUFFERS
#ifdef MASKED
    , const float* mask
#endif
    ) { sink = *hidden_a + *hidden_b; }

__global__ void macro_at_the_ends(NOTHING const float* left, const float* right NOTHING) { sink = *left + *right; }

__global__ void macro_call(POINTER(wrapped), const float plain[], std::size_t step = sizeof(',')) { sink = *wrapped + plain[step]; }

__global__ void odd_types(const float (*rows)[4], long unsigned* const größe) { sink = **rows + float(*größe); }

#ifdef PACKED
extern "C" __global__ void whole_line(const char* old_a, const char* old_b)
#else
extern "C" __global__ void whole_line(const float* new_a, const float* new_b)
#endif
{ sink = *new_a + *new_b; }
// clang-format on

template <class Element = float>
Element* buffer(int bytes) {
  Element* memory = nullptr;
  cudaMalloc(&memory, bytes);
  return memory;
}

int main() {
  by_type<<<1, 1>>>(buffer(100), buffer(104));
  by_count<<<1, 1>>>(buffer(200), buffer(204));
  same_types<<<1, 1>>>(buffer(300), buffer(304));
  macro_and_condition<<<1, 1>>>(buffer(400), buffer(404));
  macro_at_the_ends<<<1, 1>>>(buffer(500), buffer(504));
  macro_call<<<1, 1>>>(buffer(600), buffer(604));
  whole_line<<<1, 1>>>(buffer(700), buffer(704));
  odd_types<<<1, 1>>>(buffer<float[4]>(800), buffer<unsigned long>(804));
  return cudaDeviceSynchronize();
}
