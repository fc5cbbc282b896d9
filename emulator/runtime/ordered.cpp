// The runtime calls that depend on the default stream. This file is compiled twice. The second
// time, the CUDA header renames them to the _ptds and _ptsz forms that programs built with
// `--default-stream per-thread` call.
#include "emulator/device/texture.hpp"
#include "emulator/runtime/api.hpp"

using namespace emulator;

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
constexpr bool per_thread_default = true;
#else
constexpr bool per_thread_default = false;
#endif

// Takes the Lock and declares `stream` for `handle`, or returns an error if the handle is invalid.
#define FIND_STREAM(handle)                                \
  Lock lock;                                               \
  Stream* stream = stream_for(handle, per_thread_default); \
  FAIL_UNLESS(stream, cudaErrorInvalidResourceHandle)

// FIND_STREAM, plus the capture check for a call that adds work to the stream or waits for it.
#define ON_STREAM(handle) \
  FIND_STREAM(handle);    \
  CHECKED(check_use(*stream))

namespace {

cudaError_t copy_on(cudaStream_t handle, bool async, Rows to, Rows from, Box box,
                    cudaMemcpyKind kind) {
  ON_STREAM(handle);
  return copy(to, from, box, kind, stream, async);
}

cudaError_t fill_on(cudaStream_t handle, bool async, Rows to, int value, Box box) {
  ON_STREAM(handle);
  return fill(to, value, box, stream, async);
}

cudaError_t copy_symbol(cudaStream_t handle, bool async, bool to_symbol, const void* symbol,
                        size_t offset, const void* other, size_t count, cudaMemcpyKind kind) {
  ON_STREAM(handle);
  const Variable* variable = variable_for(symbol);
  FAIL_UNLESS(variable, cudaErrorInvalidSymbol);
  FAIL_UNLESS(offset <= variable->size && count <= variable->size - offset, cudaErrorInvalidValue);
  Rows inside{address_of(*variable) + offset}, outside{to_address(other)};
  return copy(to_symbol ? inside : outside, to_symbol ? outside : inside, {count}, kind, stream,
              async);
}

Rows shifted(Rows rows, u64 x_bytes, u64 y, u64 z) {
  rows.address += (z * rows.rows + y) * rows.pitch + x_bytes;
  return rows;
}

Rows rows_of(const cudaPitchedPtr& p) { return {to_address(p.ptr), p.pitch, p.ysize}; }

// The source or destination of a copy: pitched memory, or a position in an array. `x` is in bytes.
struct End {
  Rows rows;
  const cudaArray* array = nullptr;
  u64 x = 0, y = 0, z = 0;

  static End in(const cudaArray& array, u64 x, u64 y) { return {array.storage, &array, x, y}; }

  // Whether `box` fits the array on each axis. Rows are contiguous here, so checking only the
  // allocation's size would let a copy run into the next row.
  bool holds(Box box) const {
    const auto fits = [](u64 begin, u64 length, u64 limit) {
      return begin <= limit && length <= limit - begin;
    };
    return !array || (fits(x, box.width, rows.pitch) && fits(y, box.height, rows.rows) &&
                      fits(z, box.depth, array->slices));
  }
};

cudaError_t copy_between(cudaStream_t handle, bool async, End to, End from, Box box,
                         cudaMemcpyKind kind) {
  const bool to_host = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost,
             from_host = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost;
  FAIL_UNLESS(!(to.array && to_host) && !(from.array && from_host),
              cudaErrorInvalidMemcpyDirection);
  FAIL_UNLESS(to.holds(box) && from.holds(box), cudaErrorInvalidValue);
  FAIL_UNLESS(box.depth <= 1 || std::min(to.rows.rows, from.rows.rows) >= box.height,
              cudaErrorInvalidPitchValue);
  return copy_on(handle, async, shifted(to.rows, to.x, to.y, to.z),
                 shifted(from.rows, from.x, from.y, from.z), box, kind);
}

// cudaMemcpy3D. Its x positions and width are in texels if they refer to an array, else in bytes.
cudaError_t copy_3d(cudaStream_t handle, bool async, const cudaMemcpy3DParms& p) {
  const auto in_storage = [](const cudaArray* array, u64 x, u64 y, u64 z) {
    if (!array) return Box{x, y, z};
    return Box{elements_for(x, array->format) * element_bytes(array->format),
               elements_for(y, array->format), z};
  };
  const auto end = [&](const cudaArray* array, const cudaPitchedPtr& pointer, cudaPos at) {
    const auto [x, y, z] = in_storage(array, at.x, at.y, at.z);
    return End{array ? array->storage : rows_of(pointer), array, x, y, z};
  };
  const End to = end(p.dstArray, p.dstPtr, p.dstPos), from = end(p.srcArray, p.srcPtr, p.srcPos);
  const Box box = in_storage(p.dstArray ? p.dstArray : p.srcArray, p.extent.width, p.extent.height,
                             p.extent.depth);
  FAIL_UNLESS(
      (box.height <= 1 && box.depth <= 1) || box.width <= std::min(to.rows.pitch, from.rows.pitch),
      cudaErrorInvalidValue);
  return copy_between(handle, async, to, from, box, p.kind);
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t handle) {
  ON_STREAM(handle);
  return launch(function, {grid, block, shared}, arguments, stream);
}

extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block,
                                          void** arguments, size_t shared, cudaStream_t handle) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, handle);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                        void** arguments, size_t shared, cudaStream_t handle) {
  ON_STREAM(handle);
  return launch(function, {grid, block, shared, true}, arguments, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  ON_STREAM(config->stream);
  LaunchShape shape{config->gridDim, config->blockDim, config->dynamicSmemBytes};
  for (unsigned i = 0; i < config->numAttrs; i++) {
    switch (auto& attribute = config->attrs[i]; attribute.id) {
      case cudaLaunchAttributeCooperative:
        shape.cooperative = attribute.val.cooperative;
        break;
      case cudaLaunchAttributeIgnore:  // these attributes are hints, and are ignored
      case cudaLaunchAttributeAccessPolicyWindow:
      case cudaLaunchAttributeProgrammaticStreamSerialization:
#if CUDART_VERSION >= 12050
      case cudaLaunchAttributePreferredSharedMemoryCarveout:
#endif
      case cudaLaunchAttributePriority:
        break;
      default:
        unsupported(format("launch attribute %d", attribute.id));
    }
  }
  return launch(function, shape, arguments, stream);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  ON_STREAM(handle);
  enqueue(*stream, {cudaGraphNodeTypeHost,
                    {.host_function = [=] { function(data); }},
                    cudaHostNodeParams{function, data}});
  return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void* data,
                                  unsigned) {
  ON_STREAM(handle);
  CHECKED(check_wait(*stream));
  submit(*stream, {.host_function = [=] { callback(handle, cudaSuccess, data); }});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  ON_STREAM(handle);
  CHECKED(check_wait(*stream));
  for (WorkPtr& work : unfinished_in(*stream)) wait(work);
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  ON_STREAM(handle);
  CHECKED(check_wait(*stream));
  for (WorkPtr& work : unfinished_in(*stream))
    if (!poll(work)) return cudaErrorNotReady;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned flags) {
  ON_STREAM(handle);
  FAIL_UNLESS(is_event(event), cudaErrorInvalidResourceHandle);
  if (flags == cudaEventWaitExternal && !stream->capture.expired()) {
    enqueue(*stream, {cudaGraphNodeTypeWaitEvent, {}, event});
    return cudaSuccess;
  }
  return wait_for_event(*stream, *event);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t handle, unsigned flags) {
  ON_STREAM(handle);
  FAIL_UNLESS(is_event(event), cudaErrorInvalidResourceHandle);
  if (flags == cudaEventRecordExternal && !stream->capture.expired())
    enqueue(*stream, {cudaGraphNodeTypeEventRecord, {}, event});
  else
    record_event(*stream, *event);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return cudaEventRecordWithFlags(event, handle, cudaEventRecordDefault);
}

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  FIND_STREAM(handle);
  *flags = stream->blocking ? cudaStreamDefault : cudaStreamNonBlocking;
  return cudaSuccess;
}

cudaError_t cudaStreamGetPriority(cudaStream_t handle, int* priority) {
  FIND_STREAM(handle);
  *priority = stream->priority;
  return cudaSuccess;
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long* id) {
  FIND_STREAM(handle);
  *id = stream->id;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  FIND_STREAM(handle);
  return begin_capture(*stream, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  FIND_STREAM(handle);
  return end_capture(*stream, graph);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  FIND_STREAM(handle);
  return answer(status, capture_status(*stream));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t handle) {
  ON_STREAM(handle);
  return launch_graph(graph, *stream);
}

// The emulator ignores calls that are only performance hints.
cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void*, size_t, unsigned) { return cudaSuccess; }

cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t handle) {
  ON_STREAM(handle);
  if (stream->capture.expired()) return allocate(pointer, Allocation::device, size);
  // A allocation-in-graph has the same address in each run, so it is never really freed.
  FAIL_UNLESS(pointer, cudaErrorInvalidValue);
  const Allocation* a = memory().allocate(Allocation::device, size, "graph's allocation");
  FAIL_UNLESS(a, cudaErrorMemoryAllocation);
  graph_allocations().insert(*pointer = to_pointer(a->begin));
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t,
                                    cudaStream_t handle) {
  return cudaMallocAsync(pointer, size, handle);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  if (!pointer) return cudaSuccess;
  ON_STREAM(handle);
  if (graph_allocations().contains(pointer)) return cudaSuccess;
  FAIL_UNLESS(stream->capture.expired(), cudaErrorInvalidValue);
  Allocation* a = memory().find(to_address(pointer));
  FAIL_UNLESS(a && a->begin == to_address(pointer) && a->kind == Allocation::device && !a->freeing,
              cudaErrorInvalidValue);
  memory().mark_freeing(*a);
  submit(*stream, {.action = [a] { memory().release(*a); }});
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t count, cudaMemcpyKind kind) {
  return copy_on(nullptr, false, {to_address(to)}, {to_address(from)}, {count}, kind);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t count, cudaMemcpyKind kind,
                            cudaStream_t handle) {
  return copy_on(handle, true, {to_address(to)}, {to_address(from)}, {count}, kind);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_on(nullptr, false, {to_address(to), to_pitch}, {to_address(from), from_pitch},
                 {width, height}, kind);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t handle) {
  return copy_on(handle, true, {to_address(to), to_pitch}, {to_address(from), from_pitch},
                 {width, height}, kind);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* parameters) {
  return copy_3d(nullptr, false, *parameters);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t handle) {
  return copy_3d(handle, true, *parameters);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  FAIL_UNLESS(to, cudaErrorInvalidResourceHandle);
  return copy_between(nullptr, false, End::in(*to, x, y), {{to_address(from), pitch}},
                      {width, height}, kind);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from,
                                     size_t pitch, size_t width, size_t height, cudaMemcpyKind kind,
                                     cudaStream_t handle) {
  FAIL_UNLESS(to, cudaErrorInvalidResourceHandle);
  return copy_between(handle, true, End::in(*to, x, y), {{to_address(from), pitch}},
                      {width, height}, kind);
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, cudaMemcpyKind kind) {
  FAIL_UNLESS(from, cudaErrorInvalidResourceHandle);
  return copy_between(nullptr, false, {{to_address(to), pitch}}, End::in(*from, x, y),
                      {width, height}, kind);
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t count,
                              cudaMemcpyKind kind) {
  FAIL_UNLESS(to, cudaErrorInvalidResourceHandle);
  return copy_on(nullptr, false, shifted(to->storage, x, y, 0), {to_address(from)}, {count}, kind);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t count, size_t offset,
                               cudaMemcpyKind kind) {
  return copy_symbol(nullptr, false, true, symbol, offset, from, count, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t count,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t handle) {
  return copy_symbol(handle, true, true, symbol, offset, from, count, kind);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t count, size_t offset,
                                 cudaMemcpyKind kind) {
  return copy_symbol(nullptr, false, false, symbol, offset, to, count, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t count, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t handle) {
  return copy_symbol(handle, true, false, symbol, offset, to, count, kind);
}

cudaError_t cudaMemset(void* to, int value, size_t count) {
  return fill_on(nullptr, false, {to_address(to)}, value, {count});
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t count, cudaStream_t handle) {
  return fill_on(handle, true, {to_address(to)}, value, {count});
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return fill_on(nullptr, false, {to_address(to), pitch}, value, {width, height});
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t handle) {
  return fill_on(handle, true, {to_address(to), pitch}, value, {width, height});
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent size) {
  return fill_on(nullptr, false, rows_of(to), value, {size.width, size.height, size.depth});
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent size, cudaStream_t handle) {
  return fill_on(handle, true, rows_of(to), value, {size.width, size.height, size.depth});
}
