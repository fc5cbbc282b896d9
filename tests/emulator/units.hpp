// Included by two translation units, each of which gets its own copy of everything static here.
#pragma once

#include "check.hpp"

static __device__ int counter = 1;
static __constant__ int step;

static __global__ void advance() { counter += step; }

static int advance_by(int amount) {
  OK(cudaMemcpyToSymbol(step, &amount, sizeof amount));
  advance<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&amount, counter, sizeof amount));
  return amount;
}

int advance_other_by(int amount);

#ifdef __CUDACC_RDC__
extern __device__ int scale;
__device__ int scaled(int x);
#endif
