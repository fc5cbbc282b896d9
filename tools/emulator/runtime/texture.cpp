// CUDA arrays, and texture and surface objects.
#include "tools/emulator/device/texture.hpp"

#include <algorithm>

#include "tools/emulator/runtime/api.hpp"

using namespace emulator;

namespace {

// The part of a cudaResourceDesc that every version has.
constexpr size_t resource_bytes =
    offsetof(cudaResourceDesc, res) + sizeof(cudaResourceDesc{}.res.pitch2D);

bool valid_format(const cudaChannelFormatDesc& f) {
  if (f.f > cudaChannelFormatKindNone)
    unsupported("normalised and block-compressed channel formats");
  auto same = [&](int bits) { return bits == 0 || bits == f.x; };
  return f.f != cudaChannelFormatKindNone && (f.x == 8 || f.x == 16 || f.x == 32) && same(f.y) &&
         same(f.z) && f.z == f.w && f.y >= f.z && !(f.f == cudaChannelFormatKindFloat && f.x == 8);
}

}  // namespace

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format,
                              cudaExtent extent, unsigned flags) {
  if (flags & (cudaArrayLayered | cudaArrayCubemap)) unsupported("layered and cubemap arrays");
  FAIL_UNLESS(array && format && extent.width && (extent.height || !extent.depth),
              cudaErrorInvalidValue);
  FAIL_UNLESS(valid_format(*format), cudaErrorInvalidChannelDescriptor);
  u64 pitch = extent.width * texel_bytes(*format), rows = std::max<u64>(extent.height, 1);
  void* storage;
  if (cudaError_t error = cudaMalloc(&storage, pitch * rows * std::max<u64>(extent.depth, 1)))
    return error;
  *array = new cudaArray{*format, extent, flags, {to_address(storage), pitch, rows}};
  return cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  if (!array) return cudaSuccess;
  cudaError_t error = cudaFree(to_pointer(array->storage.address));
  if (!error) delete array;
  return error;
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags,
                             cudaArray_t array) {
  FAIL_UNLESS(array, cudaErrorInvalidResourceHandle);
  if (format) *format = array->format;
  if (extent) *extent = array->extent;
  if (flags) *flags = array->flags;
  return cudaSuccess;
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t array) {
  return cudaArrayGetInfo(format, nullptr, nullptr, const_cast<cudaArray_t>(array));
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* given,
                                    const cudaTextureDesc* sampling,
                                    const cudaResourceViewDesc* view) {
  FAIL_UNLESS(handle && given && sampling, cudaErrorInvalidValue);
  cudaResourceDesc copied{};
  const auto* resource =
      static_cast<cudaResourceDesc*>(std::memcpy(&copied, given, resource_bytes));
  if (view || sampling->sRGB || resource->resType == cudaResourceTypeMipmappedArray)
    unsupported("texture views, sRGB and mipmaps");
  Texture t;
  if (resource->resType == cudaResourceTypeArray) {
    const cudaArray* a = resource->res.array.array;
    FAIL_UNLESS(a, cudaErrorInvalidResourceHandle);
    t = {*resource,
         *sampling,
         a->format,
         a->storage.address,
         {a->extent.width, a->storage.rows, std::max<u64>(a->extent.depth, 1)},
         a->storage.pitch};
  } else if (resource->resType == cudaResourceTypeLinear) {
    auto& r = resource->res.linear;
    t = {*resource,
         *sampling,
         r.desc,
         to_address(r.devPtr),
         {r.sizeInBytes / std::max(texel_bytes(r.desc), 1u), 1, 1},
         r.sizeInBytes};
  } else {
    auto& r = resource->res.pitch2D;
    t = {*resource,     *sampling, r.desc, to_address(r.devPtr), {r.width, r.height, 1},
         r.pitchInBytes};
  }
  FAIL_UNLESS(valid_format(t.format), cudaErrorInvalidChannelDescriptor);
  bool integers = t.format.f != cudaChannelFormatKindFloat,
       normalises = sampling->readMode == cudaReadModeNormalizedFloat;
  FAIL_UNLESS(!(integers && normalises && t.format.x == 32), cudaErrorInvalidNormSetting);
  FAIL_UNLESS(!(integers && !normalises && sampling->filterMode == cudaFilterModeLinear),
              cudaErrorInvalidFilterSetting);

  Lock lock;
  Allocation* storage = memory().find(t.address);
  u64 bytes = (t.size[1] * t.size[2] - 1) * t.pitch + t.size[0] * texel_bytes(t.format);
  FAIL_UNLESS(storage && t.size[0] && t.size[1] && storage->holds(t.address, bytes),
              cudaErrorInvalidValue);
  static u64 last_handle = 0;
  textures()[*handle = ++last_handle] = t;
  return cudaSuccess;
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle) {
  Lock lock;
  FAIL_UNLESS(!handle || textures().erase(handle), cudaErrorInvalidValue);
  return cudaSuccess;
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaTextureObject_t handle) {
  Lock lock;
  FAIL_UNLESS(textures().count(handle), cudaErrorInvalidValue);
  std::memcpy(resource, &textures()[handle].resource, resource_bytes);
  return cudaSuccess;
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling, cudaTextureObject_t handle) {
  Lock lock;
  FAIL_UNLESS(textures().count(handle), cudaErrorInvalidValue);
  *sampling = textures()[handle].sampling;
  return cudaSuccess;
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource) {
  const cudaArray* array =
      resource && resource->resType == cudaResourceTypeArray ? resource->res.array.array : nullptr;
  FAIL_UNLESS(array, cudaErrorInvalidValue);
  cudaTextureDesc unused{};
  return cudaCreateTextureObject(handle, resource, &unused, nullptr);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) {
  return cudaDestroyTextureObject(handle);
}
