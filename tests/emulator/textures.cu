// Texture objects on arrays, pitched memory and linear memory; and surfaces.
#include <cmath>

#include "check.hpp"

constexpr int size_x = 7, size_y = 5, size_z = 4, sample_count = 512;

__global__ void sample_3d(cudaTextureObject_t t, const float* at, float* out) {
  size_t i = threadIdx.x;
  out[i] = tex3D<float>(t, at[3 * i], at[3 * i + 1], at[3 * i + 2]);
}
__global__ void sample_2d(cudaTextureObject_t t, float4* out) {
  out[threadIdx.x] = tex2D<float4>(t, float(threadIdx.x) - 0.5f, 1.5f);
}
__global__ void sample_1d(cudaTextureObject_t t, float* out) {
  out[threadIdx.x] = tex1D<float>(t, float(threadIdx.x) * 0.25f);
}
__global__ void fetch(cudaTextureObject_t t, int* out) {
  out[threadIdx.x] = tex1Dfetch<short>(t, int(threadIdx.x));
}
__global__ void paint(cudaSurfaceObject_t s) {
  int x = int(threadIdx.x), y = int(threadIdx.y);
  uchar4 old = surf2Dread<uchar4>(s, 4 * x, y, cudaBoundaryModeClamp);
  surf2Dwrite(make_uchar4(x, y, old.x, 9), s, 4 * x, y, cudaBoundaryModeZero);
}

cudaTextureObject_t create(const cudaResourceDesc& resource, const cudaTextureDesc& sampling) {
  cudaTextureObject_t t;
  OK(cudaCreateTextureObject(&t, &resource, &sampling, nullptr));
  return t;
}

void test_volume(cudaTextureAddressMode mode, cudaTextureFilterMode filter, bool normalised) {
  auto voxels = randoms<unsigned char>(size_t(size_x) * size_y * size_z);
  cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned char>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  OK(cudaMalloc3DArray(&resource.res.array.array, &format, {size_x, size_y, size_z}));
  cudaMemcpy3DParms copy{};
  copy.srcPtr = make_cudaPitchedPtr(voxels.data(), size_x, size_x, size_y);
  copy.dstArray = resource.res.array.array, copy.extent = {size_x, size_y, size_z},
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
  cudaTextureDesc sampling{{mode, mode, mode}, filter, cudaReadModeNormalizedFloat};
  sampling.normalizedCoords = normalised;
  cudaTextureObject_t t = create(resource, sampling);

  const int size[] = {size_x, size_y, size_z};
  auto at = randoms<float>(3UL * sample_count, 3000);
  for (size_t i = 0; i < at.size(); i++)
    at[i] = (at[i] / 1000 - 1.0003f) * float(normalised ? 1 : size[i % 3]);
  Dev<float> coordinates(at), out(sample_count);
  sample_3d<<<1, sample_count>>>(t, coordinates.p, out.p);
  auto got = out.get();
  for (int i = 0; i < sample_count; i++) {
    double want = 0;
    for (int corner = 0; corner < (filter == cudaFilterModeLinear ? 8 : 1); corner++) {
      double weight = 1;
      int index = 0;
      for (int axis = 2; axis >= 0; axis--) {
        int n = size[axis], upper = corner >> axis & 1;
        double x = double(at[3 * i + axis]) * (normalised ? n : 1) -
                   (filter == cudaFilterModeLinear ? 0.5 : 0);
        int k = int(std::floor(x)) + upper;
        if (filter == cudaFilterModeLinear)
          weight *= upper ? x - std::floor(x) : 1 - (x - std::floor(x));
        if (mode == cudaAddressModeBorder && (k < 0 || k >= n)) weight = 0;
        while (mode == cudaAddressModeMirror && (k < 0 || k >= n))
          k = k < 0 ? -1 - k : 2 * n - 1 - k;
        index =
            index * n + (mode == cudaAddressModeWrap ? (k + 2 * n) % n : std::clamp(k, 0, n - 1));
      }
      want += weight * voxels[index] / 255;
    }
    CHECK(std::abs(got[i] - want) < (filter == cudaFilterModeLinear ? 3.0 / 512 : 1e-6));
  }
  OK(cudaDestroyTextureObject(t));
  OK(cudaFreeArray(resource.res.array.array));
}

int main() {
  for (auto filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
    for (auto mode : {cudaAddressModeClamp, cudaAddressModeBorder})
      test_volume(mode, filter, false);
    for (auto mode : {cudaAddressModeClamp, cudaAddressModeWrap, cudaAddressModeMirror})
      test_volume(mode, filter, true);
  }

  auto values = randoms<float>(2UL * 32, 100);
  Dev<float> image(values), out(16);
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  resource.res.pitch2D = {image.p, cudaCreateChannelDesc<float4>(), 2, 2, 128};
  sample_2d<<<1, 4>>>(create(resource, {{cudaAddressModeClamp, cudaAddressModeClamp}}),
                      reinterpret_cast<float4*>(out.p));
  for (int i = 0; i < 16; i++) CHECK(out.get()[i] == values[32 + i / 8 * 4 + i % 4]);

  const float ramp[] = {0, 8};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  resource = {cudaResourceTypeArray};
  OK(cudaMallocArray(&resource.res.array.array, &format, 2));
  OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, ramp, 8, 8, 1, cudaMemcpyHostToDevice));
  sample_1d<<<1, 8>>>(create(resource, {{cudaAddressModeClamp}, cudaFilterModeLinear}), out.p);
  CHECK((out.get(8) == std::vector<float>{0, 0, 0, 2, 4, 6, 8, 8}));
  OK(cudaFreeArray(resource.res.array.array));

  Dev<short> shorts(std::vector<short>{-3, 4});
  Dev<int> fetched(3);
  resource = {cudaResourceTypeLinear};
  resource.res.linear = {shorts.p, cudaCreateChannelDesc<short>(), 4};
  fetch<<<1, 3>>>(create(resource, {}), fetched.p);
  CHECK((fetched.get() == std::vector<int>{-3, 4, 0}));

  unsigned pixels[2][3] = {{1, 2, 3}, {4, 5, 6}};
  cudaSurfaceObject_t surface;
  format = cudaCreateChannelDesc<uchar4>();
  resource = {cudaResourceTypeArray};
  OK(cudaMallocArray(&resource.res.array.array, &format, 3, 2, cudaArraySurfaceLoadStore));
  OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, pixels, 12, 12, 2,
                         cudaMemcpyHostToDevice));
  OK(cudaCreateSurfaceObject(&surface, &resource));
  paint<<<1, dim3(4, 4)>>>(surface);
  OK(cudaMemcpy2DFromArray(pixels, 12, resource.res.array.array, 0, 0, 12, 2,
                           cudaMemcpyDeviceToHost));
  CHECK(pixels[0][0] == 0x09010000 && pixels[1][2] == 0x09060102);
  OK(cudaDestroySurfaceObject(surface));
  OK(cudaFreeArray(resource.res.array.array));
}
