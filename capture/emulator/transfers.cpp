// The calls of the CUDA runtime with which a program reads back, shows or clears an image. The
// Profile sees each before it is made, while the image is still as the frame has left it.
#include "capture/emulator/watch.hpp"

namespace run {
namespace {

cudaError_t transferred(Profile* profile, const Capture::Call& call, const Transfer& transfer) {
  return profile != nullptr ? profile->transfer(transfer, call) : call();
}

Transfer copy_of(const cudaMemcpy3DParms* copy) {
  return copy == nullptr ? Transfer{} : transfer_of(*copy);
}

}  // namespace
}  // namespace run

using namespace run;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
// Defines a call's four forms: with a stream and without, for each kind of default stream. The
// last arguments are the members of its Transfer.
#define TRANSFER(name, parameters, arguments, ...)                                               \
  TRANSFER_IN(name, parameters, arguments, nullptr, __VA_ARGS__)                                 \
  TRANSFER_IN(name##_ptds, parameters, arguments, nullptr, __VA_ARGS__)                          \
  TRANSFER_IN(name##Async, (UNPACK parameters, cudaStream_t stream), (UNPACK arguments, stream), \
              stream, __VA_ARGS__)                                                               \
  TRANSFER_IN(name##Async_ptsz, (UNPACK parameters, cudaStream_t stream),                        \
              (UNPACK arguments, stream), per_thread(stream), __VA_ARGS__)

#define TRANSFER_IN(name, parameters, arguments, its_stream, ...) \
  cudaError_t name parameters {                                   \
    WATCH(cudaError_t, UNPACK arguments);                         \
    Transfer transfer{__VA_ARGS__};                               \
    transfer.stream = its_stream;                                 \
    return transferred(profile, call, transfer);                  \
  }

extern "C" {

TRANSFER(cudaMemcpy, (void* to, const void* from, size_t bytes, cudaMemcpyKind kind),
         (to, from, bytes, kind), .from = from, .to = to, .bytes = bytes)
TRANSFER(cudaMemcpy2D,
         (void* to, size_t to_pitch, const void* from, size_t pitch, size_t width, size_t height,
          cudaMemcpyKind kind),
         (to, to_pitch, from, pitch, width, height, kind), .from = from, .to = to,
         .bytes = bytes_of_rows(width, pitch, height))
TRANSFER(cudaMemcpy2DToArray,
         (cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
          size_t height, cudaMemcpyKind kind),
         (to, x, y, from, pitch, width, height, kind), .from = from, .bytes = pitch * height)
TRANSFER(cudaMemcpy2DFromArray,
         (void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
          size_t height, cudaMemcpyKind kind),
         (to, pitch, from, x, y, width, height, kind), .from_array = from, .to = to)
TRANSFER(cudaMemcpy3D, (const cudaMemcpy3DParms* copy), (copy), copy_of(copy))
TRANSFER(cudaMemcpyFromSymbol,
         (void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind),
         (to, symbol, bytes, offset, kind), .from_symbol = symbol, .to = to, .bytes = bytes)
TRANSFER(cudaMemcpyToSymbol,
         (const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind),
         (symbol, from, bytes, offset, kind), .bytes = bytes)
TRANSFER(cudaMemset3D, (cudaPitchedPtr to, int value, cudaExtent size), (to, value, size),
         .to = to.ptr, .bytes = to.pitch * size.height * size.depth)
TRANSFER(cudaMemset, (void* to, int value, size_t bytes), (to, value, bytes), .to = to,
         .bytes = bytes)
TRANSFER(cudaMemset2D, (void* to, size_t pitch, int value, size_t width, size_t height),
         (to, pitch, value, width, height), .to = to, .bytes = pitch * height)

cudaError_t cudaGraphicsResourceGetMappedPointer(void** pointer, size_t* bytes,
                                                 cudaGraphicsResource_t resource) {
  size_t own_bytes = 0;
  if (bytes == nullptr) bytes = &own_bytes;
  WATCH(cudaError_t, pointer, bytes, resource);
  const cudaError_t status = call();
  if (profile != nullptr && status == cudaSuccess)
    profile->map_resource(resource, {.from = *pointer, .bytes = *bytes});
  return status;
}

cudaError_t cudaGraphicsSubResourceGetMappedArray(cudaArray_t* array,
                                                  cudaGraphicsResource_t resource, unsigned layer,
                                                  unsigned level) {
  WATCH(cudaError_t, array, resource, layer, level);
  const cudaError_t status = call();
  if (profile != nullptr && status == cudaSuccess)
    profile->map_resource(resource, {.from_array = *array});
  return status;
}

cudaError_t cudaGraphicsUnmapResources(int count, cudaGraphicsResource_t* resources,
                                       cudaStream_t stream) {
  WATCH(cudaError_t, count, resources, stream);
  for (int i = 0; profile != nullptr && resources != nullptr && i < count; ++i)
    profile->unmap_resource(resources[i]);
  return call();
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
