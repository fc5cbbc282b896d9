// What CUDA refuses, and what it answers at the edges. The answers are those of an H100 with
// CUDA 13.0.
#include <thread>

#include "check.hpp"

constexpr cudaError_t fine = cudaSuccess, invalid = cudaErrorInvalidValue;
constexpr size_t mib = 1 << 20;
const cudaChannelFormatDesc floats{32, 0, 0, 0, cudaChannelFormatKindFloat},
    halves{16, 0, 0, 0, cudaChannelFormatKindFloat}, ints{32, 0, 0, 0, cudaChannelFormatKindSigned},
    octets{8, 0, 0, 0, cudaChannelFormatKindUnsigned};

__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void by_index(cudaTextureObject_t t, int i, float* out) {
  *out = tex1Dfetch<float>(t, i);
}
__global__ void by_place(cudaTextureObject_t t, float x, float* out) { *out = tex1D<float>(t, x); }
// Counts how many of `count` allocations succeed, and frees them.
__global__ void take_heap(size_t bytes, int count, int* out) {
  void* taken[64];
  *out = 0;
  for (int i = 0; i < count; i++) *out += (taken[i] = malloc(bytes)) != nullptr;
  for (int i = 0; i < count; i++) free(taken[i]);
}

cudaResourceDesc linear(void* at, size_t bytes, cudaChannelFormatDesc format = floats) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {at, format, bytes};
  return resource;
}

cudaResourceDesc pitched(void* at, size_t width, size_t height, size_t pitch,
                         cudaChannelFormatDesc format = floats) {
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  resource.res.pitch2D = {at, format, width, height, pitch};
  return resource;
}

cudaResourceDesc new_array(cudaExtent extent, cudaChannelFormatDesc format = floats,
                           unsigned flags = 0) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  OK(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
  return resource;
}

cudaError_t try_texture(const cudaResourceDesc& resource, const cudaTextureDesc& sampling = {}) {
  cudaTextureObject_t texture = 0;
  return cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
}

cudaError_t try_surface(const cudaResourceDesc& resource) {
  cudaSurfaceObject_t surface = 0;
  return cudaCreateSurfaceObject(&surface, &resource);
}

cudaError_t try_array(cudaExtent extent, unsigned flags = 0,
                      cudaChannelFormatDesc format = octets) {
  cudaArray_t array = nullptr;
  const cudaError_t status = cudaMalloc3DArray(&array, &format, extent, flags);
  if (status == cudaSuccess) OK(cudaFreeArray(array));
  return status;
}

void test_texture_memory() {
  const Dev<char> memory(8 * mib);
  char* const p = memory.p;
  GIVES(fine, try_texture(linear(p + 512, 20)));
  GIVES(invalid, try_texture(linear(p + 4, 20)));
  GIVES(invalid, try_texture(linear(p + 128, 20)));
  GIVES(invalid, try_texture(linear(p + 256, 20)));
  GIVES(invalid, try_texture(linear(nullptr, 20)));
  GIVES(fine, try_texture(linear(p, 0)));
  GIVES(fine, try_texture(linear(p, 22)));
  GIVES(fine, try_texture(linear(p, 64 * mib)));
  GIVES(invalid, try_texture(linear(p, (size_t{1} << 31) + 1, octets)));

  GIVES(fine, try_texture(pitched(p + 512, 5, 5, 32)));
  GIVES(invalid, try_texture(pitched(p + 32, 5, 5, 32)));
  GIVES(invalid, try_texture(pitched(p + 256, 5, 5, 32)));
  GIVES(invalid, try_texture(pitched(p, 5, 5, 20)));
  GIVES(invalid, try_texture(pitched(p, 5, 1, 20)));
  GIVES(invalid, try_texture(pitched(p, 5, 5, 48)));
  GIVES(fine, try_texture(pitched(p, 9, 5, 32)));
  GIVES(fine, try_texture(pitched(p, 0, 5, 32)));
  GIVES(fine, try_texture(pitched(p, 5, 0, 32)));
  GIVES(fine, try_texture(pitched(p, 131072, 1, 131072, octets)));
  GIVES(invalid, try_texture(pitched(p, 131073, 1, 131104, octets)));
  GIVES(fine, try_texture(pitched(p, 1, 65000, 32)));
  GIVES(invalid, try_texture(pitched(p, 1, 65001, 32)));
  GIVES(fine, try_texture(pitched(p, 1, 2, 2097120)));
  GIVES(invalid, try_texture(pitched(p, 1, 2, 2097152)));
  GIVES(invalid, try_texture({cudaResourceType(9)}));
  GIVES(cudaErrorInvalidResourceHandle, try_texture({cudaResourceTypeArray}));

  GIVES(fine, try_surface(new_array({4, 4, 0}, floats, cudaArraySurfaceLoadStore)));
  GIVES(fine, try_surface(new_array({4, 4, 0})));
  GIVES(invalid, try_surface(linear(p, 20)));
}

void test_sampling() {
  const Dev<char> memory(512);
  const cudaTextureDesc normalising{{}, cudaFilterModePoint, cudaReadModeNormalizedFloat},
      filtering{{}, cudaFilterModeLinear},
      both{{}, cudaFilterModeLinear, cudaReadModeNormalizedFloat};
  GIVES(cudaErrorInvalidNormSetting, try_texture(new_array({4}), normalising));
  GIVES(cudaErrorInvalidNormSetting, try_texture(new_array({4}, halves), normalising));
  GIVES(cudaErrorInvalidNormSetting, try_texture(new_array({4}, ints), normalising));
  GIVES(cudaErrorInvalidFilterSetting, try_texture(new_array({4}, ints), both));
  GIVES(cudaErrorInvalidNormSetting, try_texture(linear(memory.p, 20), normalising));
  GIVES(cudaErrorInvalidNormSetting, try_texture(pitched(memory.p, 2, 2, 32), normalising));
  GIVES(fine, try_texture(new_array({4}, octets), both));
  GIVES(fine, try_texture(new_array({4}, halves), filtering));
  GIVES(cudaErrorInvalidFilterSetting, try_texture(new_array({4}, octets), filtering));
  GIVES(cudaErrorInvalidFilterSetting, try_texture(new_array({4}, ints), filtering));
  GIVES(cudaErrorInvalidFilterSetting, try_texture(linear(memory.p, 20, ints), filtering));
  GIVES(fine, try_texture(linear(memory.p, 20), filtering));
  GIVES(invalid, try_texture(new_array({4}), {{cudaTextureAddressMode(7)}}));
  GIVES(invalid, try_texture(new_array({4}), {{}, cudaTextureFilterMode(5)}));
  GIVES(fine, try_texture(new_array({4}), {{}, {}, cudaTextureReadMode(3)}));
}

void test_compression_and_views() {
  const auto bc4 = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed4>(),
             bc6 = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed6H>();
  const cudaTextureDesc normalising{{}, cudaFilterModePoint, cudaReadModeNormalizedFloat};
  GIVES(fine, try_array({6, 6, 0}, 0, bc4));
  GIVES(fine, try_array({8, 8, 3}, 0, bc4));
  GIVES(invalid, try_array({8, 0, 0}, 0, bc4));
  GIVES(cudaErrorNotSupported, try_array({8, 8, 0}, cudaArraySurfaceLoadStore, bc4));
  GIVES(cudaErrorInvalidChannelDescriptor, try_array({8, 8, 0}, 0, {16, 0, 0, 0, bc4.f}));
  GIVES(cudaErrorInvalidNormSetting, try_texture(new_array({8, 8, 0}, bc4)));
  GIVES(cudaErrorInvalidNormSetting, try_texture(new_array({8, 8, 0}, bc6), normalising));
  GIVES(fine, try_texture(new_array({8, 8, 0}, bc6)));

  const cudaResourceDesc pairs = new_array({2, 2, 0}, cudaCreateChannelDesc<uint2>());
  const auto try_view = [&](const cudaResourceViewDesc& view,
                            const cudaTextureDesc& sampling = {}) {
    cudaTextureObject_t texture = 0;
    return cudaCreateTextureObject(&texture, &pairs, &sampling, &view);
  };
  GIVES(fine, try_view({cudaResViewFormatFloat2, 2, 2}));
  GIVES(invalid, try_view({cudaResViewFormatNone, 2, 2}));
  GIVES(invalid, try_view({cudaResViewFormatFloat1, 2, 2}));
  GIVES(invalid, try_view({cudaResViewFormatFloat2, 1, 2}));
  GIVES(invalid, try_view({cudaResViewFormatFloat2, 2, 2, 1}));
  GIVES(invalid, try_view({cudaResViewFormatFloat2, 2, 2, 0, 1, 1}));
  GIVES(invalid, try_view({cudaResViewFormatUnsignedBlockCompressed4, 7, 8}));
  GIVES(invalid, try_view({cudaResViewFormatUnsignedBlockCompressed5, 8, 8}));
  GIVES(cudaErrorInvalidFilterSetting,
        try_view({cudaResViewFormatFloat2, 2, 2}, {{}, cudaFilterModeLinear}));
  GIVES(cudaErrorInvalidNormSetting,
        try_view({cudaResViewFormatUnsignedShort4, 2, 2}, normalising));
}

void test_arrays() {
  GIVES(fine, try_array({131072, 0, 0}));
  GIVES(invalid, try_array({131073, 0, 0}));
  GIVES(fine, try_array({131072, 2, 0}));
  GIVES(invalid, try_array({131073, 2, 0}));
  GIVES(fine, try_array({2, 65536, 0}));
  GIVES(invalid, try_array({2, 65537, 0}));
  GIVES(fine, try_array({16384, 2, 2}));
  GIVES(invalid, try_array({16385, 2, 2}));
  GIVES(invalid, try_array({16385, 2, 1}));
  GIVES(fine, try_array({2, 16384, 2}));
  GIVES(invalid, try_array({2, 16385, 2}));
  GIVES(fine, try_array({2, 2, 32768}));
  GIVES(invalid, try_array({2, 2, 32769}));
  GIVES(invalid, try_array({8193, 1, 16385}));
  GIVES(invalid, try_array({0, 2, 2}));
  GIVES(invalid, try_array({2, 0, 2}));
  GIVES(invalid, try_array({2, 2, 0}, 0x1000));
  GIVES(fine, try_array({32768, 0, 0}, cudaArraySurfaceLoadStore));
  GIVES(invalid, try_array({32769, 0, 0}, cudaArraySurfaceLoadStore));
  GIVES(invalid, try_array({2, 2, 16385}, cudaArraySurfaceLoadStore));
  GIVES(fine, try_array({32768, 2, 0}, cudaArrayTextureGather));
  GIVES(invalid, try_array({32769, 2, 0}, cudaArrayTextureGather));
  GIVES(invalid, try_array({2, 0, 0}, cudaArrayTextureGather));
  GIVES(invalid, try_array({2, 2, 2}, cudaArrayTextureGather));

  constexpr cudaError_t bad_format = cudaErrorInvalidChannelDescriptor;
  GIVES(bad_format, try_array({2}, 0, {32, 32, 32, 0, cudaChannelFormatKindFloat}));
  GIVES(bad_format, try_array({2}, 0, {8, 16, 0, 0, cudaChannelFormatKindSigned}));
  GIVES(bad_format, try_array({2}, 0, {8, 0, 0, 0, cudaChannelFormatKindFloat}));
  GIVES(bad_format, try_array({2}, 0, {64, 0, 0, 0, cudaChannelFormatKindFloat}));
  GIVES(bad_format, try_array({2}, 0, {8, 0, 0, 0, cudaChannelFormatKindNone}));
}

void test_array_copies() {
  float host[256] = {};
  const cudaMemcpyKind in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;
  cudaArray_t image = new_array({4, 4, 0}).res.array.array;
  GIVES(fine, cudaMemcpy2DToArray(image, 8, 2, host, 16, 8, 2, in));
  GIVES(invalid, cudaMemcpy2DToArray(image, 12, 0, host, 16, 8, 2, in));
  GIVES(invalid, cudaMemcpy2DToArray(image, 0, 0, host, 32, 32, 1, in));
  GIVES(invalid, cudaMemcpy2DToArray(image, 0, 3, host, 16, 8, 2, in));
  GIVES(fine, cudaMemcpy2DToArray(image, 2, 0, host, 16, 8, 2, in));
  GIVES(fine, cudaMemcpy2DToArray(image, 0, 0, host, 16, 6, 2, in));
  GIVES(cudaErrorInvalidPitchValue, cudaMemcpy2DToArray(image, 0, 0, host, 4, 8, 2, in));
  GIVES(cudaErrorInvalidMemcpyDirection, cudaMemcpy2DToArray(image, 0, 0, host, 16, 8, 2, out));
  GIVES(cudaErrorInvalidResourceHandle, cudaMemcpy2DToArray(nullptr, 0, 0, host, 16, 8, 2, in));
  GIVES(invalid, cudaMemcpy2DFromArray(host, 16, image, 12, 0, 8, 2, out));

  cudaArray_t volume = new_array({4, 4, 4}).res.array.array;
  const auto upload = [&](cudaPos at, cudaExtent extent, size_t pitch = 32, size_t rows = 5) {
    const cudaMemcpy3DParms copy{nullptr, {}, {host, pitch, 8, rows}, volume, at, {}, extent, in};
    return cudaMemcpy3D(&copy);
  };
  GIVES(fine, upload({2, 2, 2}, {2, 2, 2}));
  GIVES(invalid, upload({3, 0, 0}, {2, 2, 2}));
  GIVES(invalid, upload({0, 3, 0}, {2, 2, 2}));
  GIVES(invalid, upload({0, 0, 3}, {2, 2, 2}));
  GIVES(invalid, upload({}, {4, 2, 2}, 8));
  GIVES(cudaErrorInvalidPitchValue, upload({}, {2, 4, 2}, 32, 3));
}

void test_fetches() {
  const std::vector<float> texels = {10, 47, 84, 121, 158};
  const Dev<float> memory(texels), out(1);
  const auto create = [](const cudaResourceDesc& resource, const cudaTextureDesc& sampling) {
    cudaTextureObject_t texture = 0;
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
  };
  cudaTextureObject_t t = 0;
  const auto fetch = [&](int i) { return by_index<<<1, 1>>>(t, i, out.p), out.get()[0]; };
  const auto sample = [&](float x) { return by_place<<<1, 1>>>(t, x, out.p), out.get()[0]; };

  // Linear memory has no border and no address mode.
  cudaTextureDesc sampling{{cudaAddressModeBorder}};
  sampling.borderColor[0] = 9;
  t = create(linear(memory.p, 20), sampling);
  NEAR(0, 0, fetch(-1));
  NEAR(0, 0, fetch(5));
  NEAR(158, 0, fetch(4));

  const cudaResourceDesc row = new_array({5});
  OK(cudaMemcpy2DToArray(row.res.array.array, 0, 0, texels.data(), 20, 20, 1,
                         cudaMemcpyHostToDevice));
  t = create(row, sampling);
  NEAR(9, 0, sample(-0.5f));
  NEAR(84, 0, sample(std::nextafter(3.f, 0.f)));
  NEAR(121, 0, sample(3));
  sampling = {};
  sampling.normalizedCoords = 1;
  t = create(row, sampling);
  NEAR(84, 0, sample(3.f / 5));

  // The least normalised coordinate that reaches the last texel, for some widths.
  for (const auto& [width, edge] : {std::pair{size_t{7}, 0x1.b6db7p-1f},
                                    {1000, 0x1.ff7cfp-1f},
                                    {10000, 0x1.fff2e8p-1f},
                                    {100000, 0x1.fffeb4p-1f}}) {
    const cudaResourceDesc wide = new_array({width});
    OK(cudaMemcpy2DToArray(wide.res.array.array, 4 * (width - 2), 0, texels.data(), 8, 8, 1,
                           cudaMemcpyHostToDevice));
    t = create(wide, sampling);
    NEAR(10, 0, sample(std::nextafter(edge, 0.f)));
    NEAR(47, 0, sample(edge));
  }
}

void test_launches() {
  const auto start = [](dim3 grid, dim3 block, size_t shared = 0) {
    return nothing<<<grid, block, shared>>>(), cudaGetLastError();
  };
  GIVES(bad_shape, start(0, 32));
  GIVES(bad_shape, start(1, 0));
  GIVES(bad_shape, start(1, 1025));
  GIVES(bad_shape, start(1, {33, 32}));
  GIVES(bad_shape, start(1, {1, 1, 65}));
  GIVES(bad_shape, start({1, 65536}, 1));
  GIVES(bad_shape, start(1U << 31, 1));
  GIVES(bad_shape, cudaLaunchKernel(nothing, 0, 32, nullptr));
  GIVES(fine, start(1, 1, 48 << 10));
  GIVES(invalid, start(1, 1, (48 << 10) + 1));
  GIVES(invalid, start(1, 1, size_t{1} << 30));
  GIVES(invalid, (bounded<<<1, 65>>>(), cudaGetLastError()));
}

void test_preferences() {
  const auto carveout = [] {
    cudaFuncAttributes attributes{};
    OK(cudaFuncGetAttributes(&attributes, nothing));
    return attributes.preferredShmemCarveout;
  };
  const auto prefer = [](int percent) {
    return cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
  };
  NEAR(-1, 0, carveout());
  GIVES(fine, prefer(37));
  GIVES(invalid, prefer(101));
  GIVES(invalid, prefer(-2));
  NEAR(37, 0, carveout());
  GIVES(fine, prefer(-1));
  GIVES(fine, cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferShared));
  NEAR(-1, 0, carveout());
  GIVES(invalid, cudaFuncSetCacheConfig(nothing, cudaFuncCache(4)));
  GIVES(fine, cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferNone));

  cudaFuncCache config{};
  GIVES(fine, cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  GIVES(invalid, cudaDeviceSetCacheConfig(cudaFuncCache(4)));
  NEAR(cudaFuncCachePreferL1, 0, (cudaDeviceGetCacheConfig(&config), config));
  GIVES(fine, cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
}

void test_allocations() {
  void* p = nullptr;
  size_t pitch = 0;
  cudaEvent_t event = nullptr;
  GIVES(invalid, cudaMallocPitch(&p, &pitch, size_t{1} << 30, size_t{1} << 34));
  GIVES(invalid, cudaMallocManaged(&p, 4, 8));
  GIVES(invalid, cudaHostAlloc(&p, 4, 0x100));
  GIVES(invalid, cudaEventCreateWithFlags(&event, 0x100));
  GIVES(invalid, cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 256));
}

int allocations_granted(size_t bytes, int count) {
  const Dev<int> out(1);
  take_heap<<<1, 1>>>(bytes, count, out.p);
  return out.get()[0];
}

void test_heap() {
  NEAR(0, 0, allocations_granted(64 * mib, 1));
  NEAR(1, 0, allocations_granted(4 * mib, 1));
  NEAR(7, 1, allocations_granted(mib, 64));
  NEAR(1, 0, allocations_granted(4 * mib, 1));
  GIVES(invalid, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 * mib));
  OK(cudaDeviceReset());
  GIVES(fine, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 * mib));
  NEAR(1, 0, allocations_granted(64 * mib, 1));
}

// A capture on the first of three streams.
struct Capture {
  Capture() {
    for (cudaStream_t& stream : streams) OK(cudaStreamCreate(&stream));
    OK(cudaEventCreate(&event));
    OK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  }
  Capture& work(int stream) { return nothing<<<1, 1, 0, streams[stream]>>>(), *this; }
  cudaError_t try_link(int from, int to) {
    OK(cudaEventRecord(event, streams[from]));
    return cudaStreamWaitEvent(streams[to], event);
  }
  Capture& link(int from, int to) {
    OK(try_link(from, to));
    return *this;
  }
  cudaError_t end(int stream = 0) {
    cudaGraph_t graph = nullptr;
    return cudaStreamEndCapture(streams[stream], &graph);
  }

  cudaStream_t streams[3] = {};
  cudaEvent_t event = nullptr;
};

void test_captures() {
  constexpr cudaError_t unjoined = cudaErrorStreamCaptureUnjoined,
                        spoilt = cudaErrorStreamCaptureInvalidated;
  GIVES(unjoined, Capture().link(0, 1).work(1).end());
  GIVES(unjoined, Capture().link(0, 1).work(1).link(1, 0).work(1).end());
  GIVES(unjoined, Capture().link(0, 1).work(1).link(0, 2).work(2).link(2, 0).end());
  GIVES(fine, Capture().work(0).link(0, 1).end());
  GIVES(fine, Capture().link(0, 1).work(1).link(1, 0).end());
  GIVES(fine, Capture().link(0, 1).work(1).link(1, 2).work(2).link(2, 0).end());

  Capture queried;
  queried.work(0).link(0, 1);
  GIVES(cudaErrorCapturedEvent, cudaEventQuery(queried.event));
  GIVES(spoilt, queried.end());
  Capture awaited;
  awaited.work(0).link(0, 1);
  GIVES(cudaErrorCapturedEvent, cudaEventSynchronize(awaited.event));
  GIVES(spoilt, awaited.end());

  Capture merged;
  OK(cudaStreamBeginCapture(merged.streams[1], cudaStreamCaptureModeGlobal));
  GIVES(cudaErrorStreamCaptureMerge, merged.work(0).work(1).try_link(0, 1));
  GIVES(spoilt, merged.end(1));
  GIVES(spoilt, merged.end(0));

  Capture forked;
  GIVES(cudaErrorStreamCaptureUnmatched, forked.link(0, 1).end(1));
  GIVES(spoilt, forked.end());

  Capture foreign;
  std::thread([&] { GIVES(cudaErrorStreamCaptureWrongThread, foreign.end()); }).join();
  GIVES(cudaErrorIllegalState, foreign.end());
}

int main() {
  test_texture_memory();
  test_sampling();
  test_compression_and_views();
  test_arrays();
  test_array_copies();
  test_fetches();
  test_launches();
  test_preferences();
  test_allocations();
  test_heap();
  test_captures();
  return wrong_answers != 0;
}
