// The runtime calls whose name or argument layout differs between CUDA 12 and 13. One library
// serves both versions, whichever headers it was built with, so they are defined by linker symbol.
#include <algorithm>
#include <array>
#include <cstddef>

#include "emulator/runtime/api.hpp"

namespace emulator {
namespace {

constexpr size_t in_version(int version, size_t in_12, size_t in_13) {
  return version == 12 ? in_12 : in_13;
}

// Fills in a cudaDeviceProp of CUDA `version`.
cudaError_t describe_device(void* properties, int device, int version) {
  FAIL_UNLESS(device == 0, cudaErrorInvalidDevice);
  FAIL_UNLESS(properties, cudaErrorInvalidValue);
  auto* const bytes = static_cast<char*>(properties);
  constexpr size_t size_in_12 = 1032, size_in_13 = 1008;
  static_assert(sizeof(cudaDeviceProp) ==
                in_version(CUDART_VERSION / 1000, size_in_12, size_in_13));
  std::memset(bytes, 0, in_version(version, size_in_12, size_in_13));

// Stores a cudaDeviceProp member, given its byte offsets in CUDA 12 and 13 and its value.
#define PROPERTY(member, in_12, in_13, ...)                       \
  static_assert(offsetof(cudaDeviceProp, member) ==               \
                in_version(CUDART_VERSION / 1000, in_12, in_13)); \
  store_as(bytes + in_version(version, in_12, in_13), __VA_ARGS__)
#define AS_INT(member, in_12, in_13, name) \
  PROPERTY(member, in_12, in_13, attribute_value(cudaDevAttr##name))
#define AS_SIZE(member, in_12, in_13, name) \
  PROPERTY(member, in_12, in_13, size_t(attribute_value(cudaDevAttr##name)))
  hardware().name.copy(bytes, sizeof(cudaDeviceProp::name) - 1);
  PROPERTY(uuid, 256, 256, std::to_array("dvrprof"));
  PROPERTY(totalGlobalMem, 288, 288, options().memory);
  AS_SIZE(sharedMemPerBlock, 296, 296, MaxSharedMemoryPerBlock);
  AS_INT(regsPerBlock, 304, 304, MaxRegistersPerBlock);
  AS_INT(warpSize, 308, 308, WarpSize);
  AS_SIZE(memPitch, 312, 312, MaxPitch);
  AS_INT(maxThreadsPerBlock, 320, 320, MaxThreadsPerBlock);
  PROPERTY(
      maxThreadsDim, 324, 324,
      std::array{attribute_value(cudaDevAttrMaxBlockDimX), attribute_value(cudaDevAttrMaxBlockDimY),
                 attribute_value(cudaDevAttrMaxBlockDimZ)});
  PROPERTY(
      maxGridSize, 336, 336,
      std::array{attribute_value(cudaDevAttrMaxGridDimX), attribute_value(cudaDevAttrMaxGridDimY),
                 attribute_value(cudaDevAttrMaxGridDimZ)});
  AS_SIZE(totalConstMem, 352, 352, TotalConstantMemory);
  AS_INT(major, 360, 360, ComputeCapabilityMajor);
  AS_INT(minor, 364, 364, ComputeCapabilityMinor);
  AS_SIZE(textureAlignment, 368, 368, TextureAlignment);
  AS_SIZE(texturePitchAlignment, 376, 376, TexturePitchAlignment);
  AS_INT(multiProcessorCount, 388, 384, MultiProcessorCount);
  AS_INT(canMapHostMemory, 400, 392, CanMapHostMemory);
  AS_INT(maxTexture1D, 408, 396, MaxTexture1DWidth);
  PROPERTY(maxTexture2D, 420, 404,
           std::array{attribute_value(cudaDevAttrMaxTexture2DWidth),
                      attribute_value(cudaDevAttrMaxTexture2DHeight)});
  PROPERTY(maxTexture3D, 456, 440,
           std::array{attribute_value(cudaDevAttrMaxTexture3DWidth),
                      attribute_value(cudaDevAttrMaxTexture3DHeight),
                      attribute_value(cudaDevAttrMaxTexture3DDepth)});
  AS_INT(maxTextureCubemap, 480, 464, MaxTextureCubemapWidth);
  PROPERTY(maxTexture1DLayered, 484, 468,
           std::array{attribute_value(cudaDevAttrMaxTexture1DLayeredWidth),
                      attribute_value(cudaDevAttrMaxTexture1DLayeredLayers)});
  PROPERTY(maxTexture2DLayered, 492, 476,
           std::array{attribute_value(cudaDevAttrMaxTexture2DLayeredWidth),
                      attribute_value(cudaDevAttrMaxTexture2DLayeredHeight),
                      attribute_value(cudaDevAttrMaxTexture2DLayeredLayers)});
  AS_SIZE(surfaceAlignment, 568, 552, SurfaceAlignment);
  AS_INT(concurrentKernels, 576, 560, ConcurrentKernels);
  AS_INT(asyncEngineCount, 600, 584, AsyncEngineCount);
  AS_INT(unifiedAddressing, 604, 588, UnifiedAddressing);
  AS_INT(memoryBusWidth, 612, 592, GlobalMemoryBusWidth);
  AS_INT(l2CacheSize, 616, 596, L2CacheSize);
  AS_INT(persistingL2CacheMaxSize, 620, 600, MaxPersistingL2CacheSize);
  AS_INT(maxThreadsPerMultiProcessor, 624, 604, MaxThreadsPerMultiProcessor);
  AS_INT(streamPrioritiesSupported, 628, 608, StreamPrioritiesSupported);
  AS_INT(globalL1CacheSupported, 632, 612, GlobalL1CacheSupported);
  AS_INT(localL1CacheSupported, 636, 616, LocalL1CacheSupported);
  AS_SIZE(sharedMemPerMultiprocessor, 640, 624, MaxSharedMemoryPerMultiprocessor);
  AS_INT(regsPerMultiprocessor, 648, 632, MaxRegistersPerMultiprocessor);
  AS_INT(managedMemory, 652, 636, ManagedMemory);
  AS_INT(concurrentManagedAccess, 676, 656, ConcurrentManagedAccess);
  AS_INT(computePreemptionSupported, 680, 660, ComputePreemptionSupported);
  AS_INT(canUseHostPointerForRegisteredMem, 684, 664, CanUseHostPointerForRegisteredMem);
  AS_INT(cooperativeLaunch, 688, 668, CooperativeLaunch);
  AS_SIZE(sharedMemPerBlockOptin, 696, 672, MaxSharedMemoryPerBlockOptin);
  AS_INT(maxBlocksPerMultiProcessor, 712, 688, MaxBlocksPerMultiprocessor);
  AS_INT(accessPolicyMaxWindowSize, 716, 692, MaxAccessPolicyWindowSize);
  AS_SIZE(reservedSharedMemPerBlock, 720, 696, ReservedSharedMemoryPerBlock);
  AS_INT(hostRegisterSupported, 728, 704, HostRegisterSupported);
  AS_INT(memoryPoolsSupported, 744, 720, MemoryPoolsSupported);
#undef AS_SIZE
#undef AS_INT
#undef PROPERTY
  if (version != 12) return cudaSuccess;
  // Fill in the members of cudaDeviceProp that CUDA 13 removed.
  store_as(bytes + 348, attribute_value(cudaDevAttrClockRate));
  store_as(bytes + 384, attribute_value(cudaDevAttrGpuOverlap));
  store_as(bytes + 392, attribute_value(cudaDevAttrKernelExecTimeout));
  store_as(bytes + 416, attribute_value(cudaDevAttrMaxTexture1DLinearWidth));
  store_as(bytes + 608, attribute_value(cudaDevAttrMemoryClockRate));
  store_as(bytes + 668, attribute_value(cudaDevAttrSingleToDoublePrecisionPerfRatio));
  return cudaSuccess;
}

// cudaStreamGetCaptureInfo.
cudaError_t describe_capture(cudaStream_t handle, bool per_thread, cudaStreamCaptureStatus* status,
                             unsigned long long* id, cudaGraph_t* graph,
                             const cudaGraphNode_t** last, size_t* count) {
  Lock lock;
  Stream* stream = stream_for(handle, per_thread);
  FAIL_UNLESS(stream, cudaErrorInvalidResourceHandle);
  *status = capture_status(*stream);
  if (*status == cudaStreamCaptureStatusNone) return cudaSuccess;
  const std::shared_ptr<Capture> capture = stream->capture.lock();
  if (graph) *graph = capture->graph.get();
  if (id) *id = capture->id;
  if (last) *last = capture->last_nodes[stream->id].data();
  if (count) *count = capture->last_nodes[stream->id].size();
  return cudaSuccess;
}

// cudaGraphGetEdges. All edges are of the default kind, whose data is 8 bytes of zeros.
cudaError_t list_edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, u64* data,
                       size_t* count) {
  FAIL_UNLESS(is_graph(graph) && count && !from == !to, cudaErrorInvalidValue);
  const CUgraph_st::Edges edges = graph->edges();
  for (size_t i = 0; from && i < *count; i++) {
    std::tie(from[i], to[i]) = i < edges.size() ? edges[i] : CUgraph_st::Edges::value_type{};
    if (data) store_as<u64>(data + i, 0);
  }
  return answer(count, from ? std::min(*count, edges.size()) : edges.size());
}

// cudaGraphAddDependencies.
cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                      size_t count) {
  FAIL_UNLESS(is_graph(graph) && (count == 0 || (from && to)), cudaErrorInvalidValue);
  const std::vector<cudaGraphNode_t> nodes = graph->handles();
  for (size_t i = 0; i < count; i++) {
    FAIL_UNLESS(std::ranges::count(nodes, from[i]) && std::ranges::count(nodes, to[i]) &&
                    from[i] != to[i] && !std::ranges::count(to[i]->after, from[i]),
                cudaErrorInvalidValue);
    to[i]->after.push_back(from[i]);
  }
  return cudaSuccess;
}

}  // namespace

// Defines a function whose linker symbol is exactly `name`, whatever the CUDA header declares.
#define SYMBOL(name, ...)                                \
  cudaError_t symbol_##name(__VA_ARGS__) __asm__(#name); \
  cudaError_t symbol_##name(__VA_ARGS__)

SYMBOL(cudaGetDeviceProperties_v2, void* properties, int device) {
  return describe_device(properties, device, 12);
}
SYMBOL(cudaGetDeviceProperties, void* properties, int device) {
  return describe_device(properties, device, 13);
}

// These have one name in CUDA 12 and 13, so ELF symbol versions tell them apart.
#define IN_BOTH(name, in_12, in_13)                         \
  __asm__(".symver " #in_12 ", " #name "@libcudart.so.12"); \
  __asm__(".symver " #in_13 ", " #name "@@libcudart.so.13");

SYMBOL(runtime_version_12, int* version) { return answer(version, 12090); }
SYMBOL(runtime_version_13, int* version) { return answer(version, 13000); }
IN_BOTH(cudaRuntimeGetVersion, runtime_version_12, runtime_version_13)

SYMBOL(edges_12, cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, size_t* count) {
  return list_edges(graph, from, to, nullptr, count);
}
SYMBOL(edges_13, cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, u64* data,
       size_t* count) {
  return list_edges(graph, from, to, data, count);
}
IN_BOTH(cudaGraphGetEdges, edges_12, edges_13)

SYMBOL(add_edges_12, cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
       size_t count) {
  return add_edges(graph, from, to, count);
}
SYMBOL(add_edges_13, cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
       const void*, size_t count) {
  return add_edges(graph, from, to, count);
}
IN_BOTH(cudaGraphAddDependencies, add_edges_12, add_edges_13)

// The last arguments are those after `last`. In CUDA 12 the form with no suffix is never called.
#define CAPTURE_INFO(name, per_thread, ...)                                                  \
  SYMBOL(name, cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id, \
         cudaGraph_t* graph, const cudaGraphNode_t** last, __VA_ARGS__) {                    \
    return describe_capture(stream, per_thread, status, id, graph, last, count);             \
  }
CAPTURE_INFO(cudaStreamGetCaptureInfo, false, void*, size_t* count)
CAPTURE_INFO(cudaStreamGetCaptureInfo_v2, false, size_t* count)
CAPTURE_INFO(cudaStreamGetCaptureInfo_v3, false, void*, size_t* count)
CAPTURE_INFO(cudaStreamGetCaptureInfo_ptsz, true, void*, size_t* count)
CAPTURE_INFO(cudaStreamGetCaptureInfo_v2_ptsz, true, size_t* count)
CAPTURE_INFO(cudaStreamGetCaptureInfo_v3_ptsz, true, void*, size_t* count)

SYMBOL(cudaEventElapsedTime, float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return elapsed_time(milliseconds, start, end);
}
SYMBOL(cudaEventElapsedTime_v2, float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return elapsed_time(milliseconds, start, end);
}
SYMBOL(cudaStreamGetDevice, cudaStream_t, int* device) { return answer(device, 0); }
SYMBOL(cudaStreamGetDevice_ptsz, cudaStream_t, int* device) { return answer(device, 0); }
SYMBOL(cudaThreadSynchronize, void) { return cudaDeviceSynchronize(); }
SYMBOL(cudaThreadExit, void) { return cudaDeviceReset(); }

// Managed memory hints are ignored, so their arguments, which differ by version, are not declared.
SYMBOL(cudaMemAdvise, void) { return cudaSuccess; }
SYMBOL(cudaMemAdvise_v2, void) { return cudaSuccess; }
SYMBOL(cudaMemPrefetchAsync, void) { return cudaSuccess; }
SYMBOL(cudaMemPrefetchAsync_v2, void) { return cudaSuccess; }
SYMBOL(cudaMemPrefetchAsync_ptsz, void) { return cudaSuccess; }
SYMBOL(cudaMemPrefetchAsync_v2_ptsz, void) { return cudaSuccess; }

#undef CAPTURE_INFO
#undef IN_BOTH
#undef SYMBOL

}  // namespace emulator
