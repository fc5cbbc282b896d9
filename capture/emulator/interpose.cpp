// The calls of the emulator's runtime that `dvrprof run` watches. Its library is loaded first, so
// the program's calls come here, and each goes on to the emulator's own function.
#include "capture/emulator/watch.hpp"
#include "capture/process/texture_objects.hpp"
#include "dvrprof/detail/cuda_state.hpp"

namespace run {
namespace {

/// Registers the Buffer that buffer() describes, if the allocation succeeded. Returns `status`.
template <class Describe>
cudaError_t allocated(Profile* profile, cudaError_t status, const Describe& buffer) {
  if (profile != nullptr && status == cudaSuccess)
    profile->update([&](Buffers& buffers) { buffers.add(buffer()); });
  return status;
}

cudaError_t allocated(Profile* profile, cudaError_t status, void* const* pointer, size_t bytes) {
  return allocated(profile, status, [&] { return Buffer{address_of(*pointer), bytes}; });
}

cudaError_t pinned(Profile* profile, cudaError_t status, void* const* pointer, size_t bytes) {
  return allocated(profile, status, [&] { return pinned_buffer(*pointer, bytes); });
}

/// The preferred carve-out among a launch's attributes, or -1.
int preferred_carveout_in([[maybe_unused]] const cudaLaunchConfig_t& config) {
#if CUDART_VERSION >= 12060
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == cudaLaunchAttributePreferredSharedMemoryCarveout)
      return static_cast<int>(attribute.val.sharedMemCarveout);
  }
#endif
  return -1;
}

bool is_cooperative(const cudaLaunchConfig_t& config) {
  return std::ranges::any_of(
      std::span(config.attrs, config.numAttrs), [](const cudaLaunchAttribute& attribute) {
        return attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative != 0;
      });
}

cudaError_t released(Profile* profile, const Capture::Call& call, const void* pointer,
                     cudaStream_t stream = nullptr) {
  if (profile != nullptr) profile->release(pointer, stream);
  return call();
}

cudaError_t released_array(Profile* profile, const Capture::Call& call, const void* array) {
  if (profile != nullptr) profile->release_array(array);
  return call();
}

/// Registers the TextureObject that describe(buffers) gives, if its creation succeeded.
template <class Describe>
cudaError_t created(Profile* profile, cudaError_t status, const Describe& describe) {
  if (profile == nullptr || status != cudaSuccess) return status;
  profile->update([&](Buffers& buffers) {
    buffers.add_texture(on_device(current_device(), [&] { return describe(buffers); }));
  });
  return status;
}

cudaError_t launched(Profile* profile, const LaunchCall& given) {
  return profile == nullptr ? given.start(given.function) : profile->launch(given);
}

cudaError_t instantiated(Profile* profile, cudaError_t status, const cudaGraphExec_t* runnable,
                         cudaGraph_t graph) {
  if (profile != nullptr && status == cudaSuccess) profile->instantiate(*runnable, graph);
  return status;
}

cudaError_t changed_graphs(Profile* profile, cudaError_t status,
                           const std::function<void(Graphs&)>& change) {
  if (profile != nullptr && status == cudaSuccess) profile->change_graphs(change);
  return status;
}

cudaError_t began_capture(Profile* profile, const Capture::Call& call) {
  return profile == nullptr ? call() : profile->begin_stream_capture(call);
}

cudaError_t aliased(Profile* profile, cudaError_t status, const cudaKernel_t* kernel,
                    const void* stub) {
  if (profile != nullptr && status == cudaSuccess) profile->images().add_alias(*kernel, stub);
  return status;
}

void add_variable(Profile* profile, void** handle, const void* shadow, const char* name,
                  size_t bytes, bool is_constant, bool is_managed) {
  if (profile != nullptr)
    profile->images().add_variable(handle,
                                   Variable::named(shadow, name, bytes, is_constant, is_managed));
}

}  // namespace
}  // namespace run

using namespace run;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

void __cudaRegisterVar(void** handle, char* shadow, char* address, const char* name, int external,
                       size_t bytes, int constant, int global) {
  WATCH(void, handle, shadow, address, name, external, bytes, constant, global);
  call();
  add_variable(profile, handle, shadow, name, bytes, constant != 0, false);
}

void __cudaRegisterManagedVar(void** handle, void** shadow, char* address, const char* name,
                              int external, size_t bytes, int constant, int global) {
  WATCH(void, handle, shadow, address, name, external, bytes, constant, global);
  call();
  add_variable(profile, handle, static_cast<const void*>(shadow), name, bytes, false, true);
}

void** __cudaRegisterFatBinary(void* wrapper) {
  WATCH(void**, wrapper);
  if (profile == nullptr) return call();
  Image& image = profile->add_image(wrapper, file_holding(wrapper).path);
  return image.handle = image.replacement == nullptr
                            ? call()
                            : register_substitute(*image.replacement->substitute);
}

void __cudaUnregisterFatBinary(void** handle) {
  WATCH(void, handle);
  if (profile != nullptr) profile->unload(handle);
  call();
}

void __cudaRegisterFunction(void** handle, const char* stub, char* address, const char* name,
                            int limit, uint3* thread, uint3* block, dim3* block_size,
                            dim3* grid_size, int* lanes) {
  WATCH(void, handle, stub, address, name, limit, thread, block, block_size, grid_size, lanes);
  call();
  if (profile != nullptr) profile->images().add_kernel(handle, stub, name);
}

#define GET_KERNEL(name)                                     \
  cudaError_t name(cudaKernel_t* kernel, const void* stub) { \
    WATCH(cudaError_t, kernel, stub);                        \
    return aliased(profile, call(), kernel, stub);           \
  }
GET_KERNEL(cudaGetKernel)
GET_KERNEL(__cudaGetKernel)

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  WATCH(cudaError_t, pointer, bytes);
  return allocated(profile, call(), pointer, bytes);
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  WATCH(cudaError_t, pointer, bytes);
  return pinned(profile, call(), pointer, bytes);
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  WATCH(cudaError_t, pointer, bytes, flags);
  return allocated(profile, call(), pointer, bytes);
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  WATCH(cudaError_t, pointer, bytes, flags);
  return pinned(profile, call(), pointer, bytes);
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  WATCH(cudaError_t, pointer, bytes, flags);
  return pinned(profile, call(), &pointer, bytes);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t row_bytes, size_t rows) {
  WATCH(cudaError_t, pointer, pitch, row_bytes, rows);
  return allocated(profile, call(),
                   [&] { return Buffer{address_of(*pointer), *pitch * rows, row_bytes, *pitch}; });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  WATCH(cudaError_t, pointer, extent);
  return allocated(profile, call(), [&] {
    return Buffer{address_of(pointer->ptr), pointer->pitch * extent.height * extent.depth,
                  extent.width, pointer->pitch};
  });
}

#define RELEASE(name)                        \
  cudaError_t name(void* pointer) {          \
    WATCH(cudaError_t, pointer);             \
    return released(profile, call, pointer); \
  }
RELEASE(cudaFree)
RELEASE(cudaFreeHost)
RELEASE(cudaHostUnregister)

cudaError_t cudaFreeArray(cudaArray_t array) {
  WATCH(cudaError_t, array);
  return released_array(profile, call, array);
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  WATCH(cudaError_t, mipmap);
  return released_array(profile, call, mipmap);
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t mipmap,
                                       unsigned level) {
  WATCH(cudaError_t, array, mipmap, level);
  const cudaError_t status = call();
  if (profile != nullptr && status == cudaSuccess)
    profile->update([&](Buffers& buffers) { buffers.add_level(*array, {mipmap, level}); });
  return status;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampling,
                                    const cudaResourceViewDesc* view) {
  WATCH(cudaError_t, handle, resource, sampling, view);
  return created(profile, call(), [&](const Buffers& buffers) {
    return describe_texture_object(*handle, *resource, *sampling, view, buffers);
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource) {
  WATCH(cudaError_t, handle, resource);
  return created(profile, call(), [&](const Buffers& buffers) {
    return describe_surface_object(*handle, *resource, buffers);
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) {
  WATCH(cudaError_t, handle);
  if (profile != nullptr)
    profile->update([&](Buffers& buffers) { buffers.remove_surface(handle); });
  return call();
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle) {
  WATCH(cudaError_t, handle);
  if (profile != nullptr)
    profile->update([&](Buffers& buffers) { buffers.remove_texture(handle); });
  return call();
}

// The runtime has no call that reads the cache configuration back, so it is noted here.
cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache config) {
  WATCH(cudaError_t, function, config);
  const cudaError_t status = call();
  if (profile != nullptr && status == cudaSuccess) profile->set_cache_config(function, config);
  return status;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                   const void* function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned flags) {
  static void* const next = dlsym(RTLD_NEXT, __func__);
  if (Profile* const profile = Profile::instance())
    function = profile->function_for_occupancy(function);
  return bind_call<cudaError_t>(next, blocks, function, threads, shared_bytes, flags)();
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                shared_bytes, cudaOccupancyDefault);
}

cudaError_t cudaDeviceReset() {
  static void* const next = dlsym(RTLD_NEXT, __func__);
  if (Profile* const profile = Profile::instance()) profile->reset_device();
  return bind_call<cudaError_t>(next)();
}

#define INSTANTIATE(name)                                                                    \
  cudaError_t name(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned long long flags) { \
    WATCH(cudaError_t, runnable, graph, flags);                                              \
    return instantiated(profile, call(), runnable, graph);                                   \
  }
INSTANTIATE(cudaGraphInstantiate)
INSTANTIATE(cudaGraphInstantiateWithFlags)

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t runnable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* result) {
  WATCH(cudaError_t, runnable, graph, result);
  return changed_graphs(profile, call(), [&](Graphs& graphs) { graphs.update(runnable, graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) {
  WATCH(cudaError_t, runnable);
  changed_graphs(profile, cudaSuccess, [&](Graphs& graphs) { graphs.forget(runnable); });
  return call();
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t runnable, cudaGraphNode_t node,
                                    unsigned is_enabled) {
  WATCH(cudaError_t, runnable, node, is_enabled);
  return changed_graphs(profile, call(),
                        [&](Graphs& graphs) { graphs.enable(runnable, node, is_enabled != 0); });
}

// Defines cudaGraphExec<setter>. Its parameters after the node are in parentheses, and the last
// arguments of the macro name them.
#define EDIT_NODE(setter, parameters, ...)                                          \
  cudaError_t cudaGraphExec##setter(cudaGraphExec_t runnable, cudaGraphNode_t node, \
                                    UNPACK parameters) {                            \
    WATCH(cudaError_t, runnable, node, __VA_ARGS__);                                \
    return changed_graphs(profile, call(), [&](Graphs& graphs) {                    \
      graphs.edit(runnable, node, [&](cudaGraphNode_t copy) {                       \
        return cudaGraph##setter(copy, __VA_ARGS__) == cudaSuccess;                 \
      });                                                                           \
    });                                                                             \
  }
EDIT_NODE(KernelNodeSetParams, (const cudaKernelNodeParams* given), given)
EDIT_NODE(MemcpyNodeSetParams, (const cudaMemcpy3DParms* given), given)
EDIT_NODE(MemcpyNodeSetParams1D, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind),
          to, from, bytes, kind)
EDIT_NODE(MemsetNodeSetParams, (const cudaMemsetParams* given), given)
EDIT_NODE(HostNodeSetParams, (const cudaHostNodeParams* given), given)
EDIT_NODE(EventRecordNodeSetEvent, (cudaEvent_t event), event)
EDIT_NODE(EventWaitNodeSetEvent, (cudaEvent_t event), event)

#undef cudaGraphLaunch

// A kernel's handle is its host function in the emulator, so each of these also launches a twin.
#define LAUNCH(name, Function, stream_of, is_cooperative)                                          \
  cudaError_t name(Function function, dim3 grid, dim3 block, void** arguments, size_t shared,      \
                   cudaStream_t stream) {                                                          \
    static void* const next = dlsym(RTLD_NEXT, __func__);                                          \
    const auto start = [&](const void* chosen) {                                                   \
      return bind_call<cudaError_t>(next, chosen, grid, block, arguments, shared, stream)();       \
    };                                                                                             \
    return launched(                                                                               \
        profile_for(__builtin_return_address(0)),                                                  \
        {function, grid, block, arguments, shared, stream_of(stream), start, -1, is_cooperative}); \
  }

// Defines the calls that take a stream. `stream_of` resolves the null stream for this `suffix`.
#define ORDERED_CALLS(suffix, stream_of)                                                          \
  LAUNCH(cudaLaunchKernel##suffix, const void*, stream_of, false)                                 \
  LAUNCH(__cudaLaunchKernel##suffix, cudaKernel_t, stream_of, false)                              \
  LAUNCH(cudaLaunchCooperativeKernel##suffix, const void*, stream_of, true)                       \
  cudaError_t cudaLaunchKernelExC##suffix(const cudaLaunchConfig_t* config, const void* function, \
                                          void** arguments) {                                     \
    WATCH(cudaError_t, config, function, arguments);                                              \
    if (config == nullptr) return call();                                                         \
    const auto start = [&](const void* chosen) {                                                  \
      return bind_call<cudaError_t>(next, config, chosen, arguments)();                           \
    };                                                                                            \
    return launched(profile, {function, config->gridDim, config->blockDim, arguments,             \
                              config->dynamicSmemBytes, stream_of(config->stream), start,         \
                              preferred_carveout_in(*config), is_cooperative(*config)});          \
  }                                                                                               \
  cudaError_t cudaMallocAsync##suffix(void** pointer, size_t bytes, cudaStream_t stream) {        \
    WATCH(cudaError_t, pointer, bytes, stream);                                                   \
    return allocated(profile, call(), pointer, bytes);                                            \
  }                                                                                               \
  cudaError_t cudaMallocFromPoolAsync##suffix(void** pointer, size_t bytes, cudaMemPool_t pool,   \
                                              cudaStream_t stream) {                              \
    WATCH(cudaError_t, pointer, bytes, pool, stream);                                             \
    return allocated(profile, call(), pointer, bytes);                                            \
  }                                                                                               \
  cudaError_t cudaFreeAsync##suffix(void* pointer, cudaStream_t stream) {                         \
    WATCH(cudaError_t, pointer, stream);                                                          \
    return released(profile, call, pointer, stream_of(stream));                                   \
  }                                                                                               \
  cudaError_t cudaStreamBeginCapture##suffix(cudaStream_t stream, cudaStreamCaptureMode mode) {   \
    WATCH(cudaError_t, stream, mode);                                                             \
    return began_capture(profile, call);                                                          \
  }                                                                                               \
  cudaError_t cudaStreamEndCapture##suffix(cudaStream_t stream, cudaGraph_t* graph) {             \
    WATCH(cudaError_t, stream, graph);                                                            \
    return profile == nullptr ? call() : profile->end_stream_capture(stream_of(stream), call);    \
  }                                                                                               \
  cudaError_t cudaGraphLaunch##suffix(cudaGraphExec_t graph, cudaStream_t stream) {               \
    WATCH(cudaError_t, graph, stream);                                                            \
    return profile == nullptr ? call() : profile->launch_graph(graph, stream_of(stream), call);   \
  }
ORDERED_CALLS(, cudaStream_t)
ORDERED_CALLS(_ptsz, per_thread)

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
