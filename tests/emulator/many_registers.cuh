#pragma once

/// Needs some 100 registers, which no block of 1024 threads has. `values` has 96 elements.
static __global__ void stir(float* values, int turns) {
  constexpr int count = 96;
  float kept[count];
#pragma unroll
  for (int i = 0; i < count; ++i) kept[i] = values[i];
  for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
    for (int i = 0; i < count; ++i) kept[i] *= kept[(i + 1) % count];
  }
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = kept[i];
}
