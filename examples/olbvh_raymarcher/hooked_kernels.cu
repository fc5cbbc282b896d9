#include "olbvh_raymarcher/march.cuh"

examples::MarchKernel examples::hooked_march_kernel() { return march; }
