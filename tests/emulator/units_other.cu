// The second translation unit: linked directly, as a shared library, or with -rdc.
#include "units.hpp"

int advance_other_by(int amount) { return advance_by(amount); }

#ifdef __CUDACC_RDC__
__device__ int scale = 3;
__device__ int scaled(int x) { return x * scale; }
#endif
