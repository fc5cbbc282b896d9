// Only compiled: kernels with few registers of their own, on which those of the hooks show most.
#include <dvrprof/hooks.hpp>

#ifdef TEST_BOUNDS
#define KERNEL extern "C" __global__ void __launch_bounds__(256, 4)
#else
#define KERNEL extern "C" __global__ void
#endif

KERNEL accesses(const float3* vertices, const float4* colours, const char* flags, float* out) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  DVRPROF_PIXEL(x);
  const float3 vertex = DVRPROF_LOAD(vertices[x]);
  const float4 colour = DVRPROF_LDG(colours + x);
  DVRPROF_STORE(out[x], vertex.x * colour.x + vertex.y * colour.y + vertex.z * colour.w);
  if (DVRPROF_LDCG(flags + x) != 0) atomicAdd(DVRPROF_ATOMIC(out), 1.0F);
}

KERNEL pointers(dvrprof::LoadPointer<float> in, dvrprof::UpdatePointer<float> out, unsigned bytes) {
  for (unsigned i = threadIdx.x; i < bytes; i += blockDim.x) {
    out[i] += in[i];
    DVRPROF_RECORD_LOAD(static_cast<const float*>(in), bytes);
  }
}

KERNEL events(int trips) {
  DVRPROF_PASS("events");
  for (int i = 0; DVRPROF_BRANCH(i < trips); ++i) {
    DVRPROF_TILE(blockIdx.x * 8LL, i * 8LL, 8, 8);
    DVRPROF_LOOP("trip");
    DVRPROF_COUNT("trips", i);
  }
  DVRPROF_NO_PIXEL();
}

/// The loop of the usual texture ray caster.
KERNEL composite(cudaTextureObject_t volume, cudaTextureObject_t transfer, float3 at, float3 step,
                 float4* image) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  DVRPROF_PIXEL(x, blockIdx.y);
  at.x += static_cast<float>(x);
  at.y += static_cast<float>(blockIdx.y);
  float4 sum{};
  for (int i = 0; i < 500 && sum.w < 0.95F; ++i) {
    const float value = DVRPROF_TEX3D(float, volume, at.x, at.y, at.z);
    const float4 colour = DVRPROF_TEX1D(float4, transfer, value);
    const float weight = colour.w * (1 - sum.w);
    sum = {sum.x + colour.x * weight, sum.y + colour.y * weight, sum.z + colour.z * weight,
           sum.w + weight};
    at = {at.x + step.x, at.y + step.y, at.z + step.z};
  }
  DVRPROF_STORE(image[blockIdx.y * 512 + x], sum);
}

/// The device linker drops kernels that no host code uses.
const void* light_kernels[] = {
    reinterpret_cast<const void*>(accesses), reinterpret_cast<const void*>(pointers),
    reinterpret_cast<const void*>(events), reinterpret_cast<const void*>(composite)};
