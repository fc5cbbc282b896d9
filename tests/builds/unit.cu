// Compiled once for each unit of a program. UNIT is its function in units.hpp, and UNIT_NAME its
// pass.
#include <dvrprof/hooks.hpp>

#include "units.hpp"

/// The same function in every unit, of which a linker may keep just one.
inline __device__ __noinline__ int shared_accessor(const int* values, unsigned i) {
  return DVRPROF_LOAD(values[i]);
}

#ifdef CALLS_OTHER_UNIT
__device__ int exported_accessor(dvrprof::LoadPointer<const int> values, unsigned i);
#elif defined(IS_CALLED)
__device__ int exported_accessor(dvrprof::LoadPointer<const int> values, unsigned i) {
  return values[i];
}
#else
static __device__ int exported_accessor(dvrprof::LoadPointer<const int> values, unsigned i) {
  return values[i];
}
#endif

/// It has every kind of hook, so that each is built in every way.
static __global__ void work(int* values, cudaTextureObject_t texture) {
  const unsigned i = threadIdx.x;
  DVRPROF_PASS(UNIT_NAME);
  DVRPROF_SCOPE("work");
  DVRPROF_TILE(0, 0, 32, 1);
  DVRPROF_RECORD_LOAD(values, 4);
  DVRPROF_NO_PIXEL();
  DVRPROF_PIXEL(i);
  DVRPROF_COUNT("calls", 1);
  int sum = shared_accessor(values, i);
  sum += exported_accessor(values, i);
  sum += DVRPROF_LDG(values + 1);
  sum += DVRPROF_TEX1DFETCH(int, texture, 2);
  DVRPROF_STORE(values[32 + i], sum);
  if (DVRPROF_BRANCH(i == 20)) atomicAdd(DVRPROF_ATOMIC(values + 64), sum);
}

Kernel UNIT() { return work; }
