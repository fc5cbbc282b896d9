// CUDA's runtime calls for memory, streams and events. All work is done when its call returns.
#pragma once

#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "dvrprof/detail/config.hpp"

enum cudaError { cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2 };
using cudaError_t = cudaError;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = std::timespec*;
constexpr unsigned cudaStreamNonBlocking = 1;

// The inline namespace keeps these apart from libcudart's, should a program link both.
inline namespace dvrprof_cpu_runtime {

inline thread_local cudaError_t dvrprof_last_error = cudaSuccess;

inline cudaError_t cudaGetLastError() { return std::exchange(dvrprof_last_error, cudaSuccess); }
inline cudaError_t cudaPeekAtLastError() { return dvrprof_last_error; }
inline const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}

/// Aligned to 256 bytes as on a GPU, or sectors would differ.
template <class T>
cudaError_t cudaMalloc(T** pointer, std::size_t bytes) {
  if (pointer == nullptr) return dvrprof_last_error = cudaErrorInvalidValue;
  void* memory = nullptr;
  if (bytes != 0 && ::posix_memalign(&memory, 256, bytes) != 0) {
    return dvrprof_last_error = cudaErrorMemoryAllocation;
  }
  *pointer = static_cast<T*>(memory);
  return cudaSuccess;
}
template <class T>
cudaError_t cudaMallocManaged(T** pointer, std::size_t bytes, unsigned /*flags*/ = 0) {
  return cudaMalloc(pointer, bytes);
}
template <class T>
cudaError_t cudaMallocHost(T** pointer, std::size_t bytes) {
  return cudaMalloc(pointer, bytes);
}
template <class T>
cudaError_t cudaMallocPitch(T** pointer, std::size_t* pitch, std::size_t width,
                            std::size_t height) {
  *pitch = dvrprof::detail::divide_up(width, 512) * 512;
  return cudaMalloc(pointer, *pitch * height);
}
inline cudaError_t cudaFree(void* pointer) {
  std::free(pointer);
  return cudaSuccess;
}
inline cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes,
                              cudaMemcpyKind /*kind*/) {
  if (bytes == 0) return cudaSuccess;
  if (to == nullptr || from == nullptr) return dvrprof_last_error = cudaErrorInvalidValue;
  std::memmove(to, from, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t /*stream*/ = nullptr) {
  return cudaMemcpy(to, from, bytes, kind);
}
inline cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from,
                                std::size_t from_pitch, std::size_t width, std::size_t height,
                                cudaMemcpyKind /*kind*/) {
  if (to == nullptr || from == nullptr || width > to_pitch || width > from_pitch)
    return dvrprof_last_error = cudaErrorInvalidValue;
  for (std::size_t row = 0; row < height; ++row) {
    std::memcpy(static_cast<char*>(to) + row * to_pitch,
                static_cast<const char*>(from) + row * from_pitch, width);
  }
  return cudaSuccess;
}
template <class T>
cudaError_t cudaMemcpyToSymbol(T& symbol, const void* from, std::size_t bytes,
                               std::size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  if (offset + bytes > sizeof(T)) return dvrprof_last_error = cudaErrorInvalidValue;
  return cudaMemcpy(reinterpret_cast<char*>(__builtin_addressof(symbol)) + offset, from, bytes,
                    kind);
}
template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, std::size_t bytes,
                                 std::size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  if (offset + bytes > sizeof(T)) return dvrprof_last_error = cudaErrorInvalidValue;
  return cudaMemcpy(to, reinterpret_cast<const char*>(__builtin_addressof(symbol)) + offset, bytes,
                    kind);
}
template <class T>
cudaError_t cudaGetSymbolAddress(void** pointer, T& symbol) {
  *pointer = const_cast<void*>(static_cast<const void*>(__builtin_addressof(symbol)));
  return cudaSuccess;
}
inline cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  if (bytes == 0) return cudaSuccess;
  if (to == nullptr) return dvrprof_last_error = cudaErrorInvalidValue;
  std::memset(to, value, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes,
                                   cudaStream_t /*stream*/ = nullptr) {
  return cudaMemset(to, value, bytes);
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}
inline cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}
inline cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : dvrprof_last_error = cudaErrorInvalidValue;
}
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  *stream = nullptr;
  return cudaSuccess;
}
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return cudaStreamCreate(stream);
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

inline cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new std::timespec{};
  return cudaSuccess;
}
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/ = nullptr) {
  ::clock_gettime(CLOCK_MONOTONIC, event);
  return cudaSuccess;
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return cudaSuccess; }
inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  *milliseconds = 1e3F * static_cast<float>(end->tv_sec - start->tv_sec) +
                  1e-6F * static_cast<float>(end->tv_nsec - start->tv_nsec);
  return cudaSuccess;
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

}  // namespace dvrprof_cpu_runtime
