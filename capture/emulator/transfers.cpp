// The calls of the CUDA runtime with which a program reads back or clears an image. The
// Profile sees each before it is made, while the image is still as the frame has left it.
#include "capture/emulator/watch.hpp"

namespace run {
namespace {

cudaError_t transferred(Profile* profile, const Capture::Call& call, const Transfer& transfer) {
  if (profile != nullptr) profile->see_transfer(transfer);
  return call();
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
TRANSFER(cudaMemset, (void* to, int value, size_t bytes), (to, value, bytes), .to = to,
         .bytes = bytes)
TRANSFER(cudaMemset2D, (void* to, size_t pitch, int value, size_t width, size_t height),
         (to, pitch, value, width, height), .to = to, .bytes = pitch * height)

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
