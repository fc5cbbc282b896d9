// CUDA arrays, in which textures keep their texels. Here they are plain rows.
#pragma once

#include <type_traits>

#include "dvrprof/cpu/runtime.hpp"

enum cudaChannelFormatKind {
  cudaChannelFormatKindSigned,
  cudaChannelFormatKindUnsigned,
  cudaChannelFormatKindFloat,
};

struct cudaChannelFormatDesc {
  int x, y, z, w;  ///< Bits.
  cudaChannelFormatKind f;
};

struct cudaExtent {
  std::size_t width, height, depth;
};

struct cudaPos {
  std::size_t x, y, z;
};

struct cudaPitchedPtr {
  void* ptr;
  std::size_t pitch, xsize, ysize;
};

struct cudaArray {
  cudaChannelFormatDesc format;
  cudaExtent extent;
  cudaPitchedPtr storage;
};
using cudaArray_t = cudaArray*;

struct cudaMemcpy3DParms {
  cudaArray_t srcArray;
  cudaPos srcPos;
  cudaPitchedPtr srcPtr;
  cudaArray_t dstArray;
  cudaPos dstPos;
  cudaPitchedPtr dstPtr;
  cudaExtent extent;
  cudaMemcpyKind kind;
};

namespace dvrprof::detail {

/// A texel type is a number, or a vector with members x, y, ...
template <class T, class = void>
struct ChannelOf {
  using type = T;
};
template <class T>
struct ChannelOf<T, std::void_t<decltype(T::x)>> {
  using type = decltype(T::x);
};

constexpr std::size_t texel_bytes(const cudaChannelFormatDesc& format) {
  return static_cast<std::size_t>(format.x + format.y + format.z + format.w) / 8;
}

/// One, two or four equal channels of 8, 16 or 32 bits. A float has 32.
constexpr bool is_texel_format(const cudaChannelFormatDesc& format) {
  const int bits = format.x;
  return (bits == 32 || ((bits == 8 || bits == 16) && format.f != cudaChannelFormatKindFloat)) &&
         (format.y == 0 || format.y == bits) && (format.z == 0 || format.z == format.y) &&
         format.w == format.z;
}

}  // namespace dvrprof::detail

inline namespace dvrprof_cpu_runtime {

constexpr cudaExtent make_cudaExtent(std::size_t width, std::size_t height, std::size_t depth) {
  return {width, height, depth};
}
constexpr cudaPos make_cudaPos(std::size_t x, std::size_t y, std::size_t z) { return {x, y, z}; }
constexpr cudaPitchedPtr make_cudaPitchedPtr(void* pointer, std::size_t pitch, std::size_t width,
                                             std::size_t height) {
  return {pointer, pitch, width, height};
}

constexpr cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                      cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
template <class T>
constexpr cudaChannelFormatDesc cudaCreateChannelDesc() {
  using Channel = typename dvrprof::detail::ChannelOf<T>::type;
  const auto bits = [](std::size_t channel) {
    return channel * sizeof(Channel) < sizeof(T) ? static_cast<int>(8 * sizeof(Channel)) : 0;
  };
  return {bits(0), bits(1), bits(2), bits(3),
          std::is_floating_point_v<Channel> ? cudaChannelFormatKindFloat
          : std::is_signed_v<Channel>       ? cudaChannelFormatKindSigned
                                            : cudaChannelFormatKindUnsigned};
}

inline cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format,
                                     cudaExtent extent, unsigned flags = 0) {
  constexpr std::size_t most = 1 << 17;
  if (array == nullptr || format == nullptr || !dvrprof::detail::is_texel_format(*format) ||
      flags != 0 || extent.width - 1 >= most || extent.height > most || extent.depth > most ||
      (extent.height == 0 && extent.depth != 0)) {
    return dvrprof_last_error = cudaErrorInvalidValue;
  }
  const std::size_t pitch = extent.width * dvrprof::detail::texel_bytes(*format);
  const std::size_t rows = extent.height == 0 ? 1 : extent.height;
  const std::size_t bytes = pitch * rows * (extent.depth == 0 ? 1 : extent.depth);
  if (const cudaError_t status = cudaMalloc(array, sizeof(cudaArray) + bytes)) return status;
  **array = {*format, extent, {*array + 1, pitch, extent.width, rows}};
  return cudaSuccess;
}
inline cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format,
                                   std::size_t width, std::size_t height = 0, unsigned flags = 0) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}
inline cudaError_t cudaFreeArray(cudaArray_t array) { return cudaFree(array); }

inline cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent,
                                    unsigned* flags, cudaArray_t array) {
  if (array == nullptr) return dvrprof_last_error = cudaErrorInvalidValue;
  if (format != nullptr) *format = array->format;
  if (extent != nullptr) *extent = array->extent;
  if (flags != nullptr) *flags = 0;
  return cudaSuccess;
}

/// As in CUDA, x counts texels in an array and bytes elsewhere, and so does the extent's width if
/// either side is an array.
inline cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  const auto unit = [](cudaArray_t array) {
    return array == nullptr ? 1 : dvrprof::detail::texel_bytes(array->format);
  };
  const cudaExtent size = copy->extent;
  const std::size_t width =
      size.width * unit(copy->srcArray != nullptr ? copy->srcArray : copy->dstArray);
  const cudaPitchedPtr from = copy->srcArray != nullptr ? copy->srcArray->storage : copy->srcPtr;
  const cudaPitchedPtr to = copy->dstArray != nullptr ? copy->dstArray->storage : copy->dstPtr;
  const auto fits = [&](cudaArray_t array, const cudaPitchedPtr& side, cudaPos at) {
    return side.ptr != nullptr && at.x * unit(array) + width <= side.pitch &&
           (array == nullptr ||
            (at.y + size.height <= side.ysize &&
             at.z + size.depth <= (array->extent.depth == 0 ? 1 : array->extent.depth)));
  };
  if (!fits(copy->srcArray, from, copy->srcPos) || !fits(copy->dstArray, to, copy->dstPos))
    return dvrprof_last_error = cudaErrorInvalidValue;
  for (std::size_t z = 0; z < size.depth; ++z) {
    const auto slice = [&](cudaArray_t array, const cudaPitchedPtr& side, cudaPos at) {
      return static_cast<char*>(side.ptr) + ((at.z + z) * side.ysize + at.y) * side.pitch +
             at.x * unit(array);
    };
    cudaMemcpy2D(slice(copy->dstArray, to, copy->dstPos), to.pitch,
                 slice(copy->srcArray, from, copy->srcPos), from.pitch, width, size.height,
                 copy->kind);
  }
  return cudaSuccess;
}

/// `x` and `width` are bytes.
inline cudaError_t cudaMemcpy2DToArray(cudaArray_t to, std::size_t x, std::size_t y,
                                       const void* from, std::size_t pitch, std::size_t width,
                                       std::size_t height, cudaMemcpyKind kind) {
  if (to == nullptr || x + width > to->storage.pitch || y + height > to->storage.ysize)
    return dvrprof_last_error = cudaErrorInvalidValue;
  return cudaMemcpy2D(static_cast<char*>(to->storage.ptr) + y * to->storage.pitch + x,
                      to->storage.pitch, from, pitch == 0 ? width : pitch, width, height, kind);
}

}  // namespace dvrprof_cpu_runtime
