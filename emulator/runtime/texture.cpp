// CUDA arrays, and texture and surface objects.
#include "emulator/device/texture.hpp"

#include <algorithm>
#include <set>

#include "emulator/runtime/api.hpp"
#include "emulator/runtime/formats.hpp"

using namespace emulator;

namespace {

// The bytes of cudaResourceDesc and cudaResourceViewDesc that are common to CUDA 12 and 13.
constexpr size_t resource_bytes =
    offsetof(cudaResourceDesc, res) + sizeof(cudaResourceDesc{}.res.pitch2D);
constexpr size_t view_bytes = offsetof(cudaResourceViewDesc, lastLayer) + sizeof(unsigned);

// The live CUDA arrays. Hold the Lock while using the set.
std::set<cudaArray_t>& arrays() { return never_destroyed<std::set<cudaArray_t>>(); }

// Whether each length is at most the value of the device attribute paired with it.
bool is_within(std::initializer_list<std::pair<u64, cudaDeviceAttr>> lengths) {
  return std::all_of(lengths.begin(), lengths.end(), [](const auto& length) {
    return length.first <= u64(attribute_value(length.second));
  });
}

bool is_valid_extent(cudaExtent extent, unsigned flags) {
  const auto [width, height, depth] = extent;
  if (width == 0 || (height == 0 && depth != 0)) return false;
  if (flags & cudaArrayTextureGather) {
    return height != 0 && depth == 0 &&
           is_within({{width, cudaDevAttrMaxTexture2DGatherWidth},
                      {height, cudaDevAttrMaxTexture2DGatherHeight}});
  }
  const bool is_surface = flags & cudaArraySurfaceLoadStore;
  if (height == 0)
    return is_within(
        {{width, is_surface ? cudaDevAttrMaxSurface1DWidth : cudaDevAttrMaxTexture1DWidth}});
  if (depth == 0)
    return is_within(
        {{width, cudaDevAttrMaxTexture2DWidth}, {height, cudaDevAttrMaxTexture2DHeight}});
  return is_within({{width, cudaDevAttrMaxTexture3DWidth},
                    {height, cudaDevAttrMaxTexture3DHeight},
                    {depth, cudaDevAttrMaxTexture3DDepth}}) ||
         (!is_surface && is_within({{width, cudaDevAttrMaxTexture3DWidthAlt},
                                    {height, cudaDevAttrMaxTexture3DHeightAlt},
                                    {depth, cudaDevAttrMaxTexture3DDepthAlt}}));
}

// Validates t.resource, and fills in the texture's format, address, size and pitch from it.
cudaError_t lay_out(Texture& t) {
  const auto& given = t.resource.res;
  const u32 type = number_of(t.resource.resType);
  if (type == cudaResourceTypeMipmappedArray) unsupported("mipmaps");
  if (type == cudaResourceTypeArray) {
    const cudaArray* a = given.array.array;
    FAIL_UNLESS(arrays().contains(given.array.array), cudaErrorInvalidResourceHandle);
    t.format = a->format, t.address = a->storage.address, t.pitch = a->storage.pitch;
    t.size[0] = a->extent.width, t.size[1] = std::max<u64>(a->extent.height, 1);
    t.size[2] = a->slices;
    return cudaSuccess;
  }
  const bool is_linear = type == cudaResourceTypeLinear;
  FAIL_UNLESS(is_linear || type == cudaResourceTypePitch2D, cudaErrorInvalidValue);
  t.format = is_linear ? given.linear.desc : given.pitch2D.desc;
  FAIL_UNLESS(is_valid_format(t.format), cudaErrorInvalidChannelDescriptor);
  FAIL_UNLESS(!is_compressed(t.format), cudaErrorInvalidValue);
  t.address = to_address(is_linear ? given.linear.devPtr : given.pitch2D.devPtr);
  t.pitch = is_linear ? given.linear.sizeInBytes : given.pitch2D.pitchInBytes;
  t.size[0] = is_linear ? t.pitch / element_bytes(t.format) : given.pitch2D.width;
  t.size[1] = is_linear ? 1 : given.pitch2D.height, t.size[2] = 1;
  const bool fits = is_linear
                        ? is_within({{t.size[0], cudaDevAttrMaxTexture1DLinearWidth}})
                        : is_within({{t.size[0], cudaDevAttrMaxTexture2DLinearWidth},
                                     {t.size[1], cudaDevAttrMaxTexture2DLinearHeight},
                                     {t.pitch, cudaDevAttrMaxTexture2DLinearPitch}}) &&
                              t.pitch % attribute_value(cudaDevAttrTexturePitchAlignment) == 0;
  FAIL_UNLESS(fits && t.address % attribute_value(cudaDevAttrTextureAlignment) == 0,
              cudaErrorInvalidValue);
  return cudaSuccess;
}

// Applies a resource view, which reinterprets an array's elements in a format of the same size.
cudaError_t apply_view(Texture& t, const cudaResourceViewDesc& given) {
  if (t.resource.resType != cudaResourceTypeArray) return cudaSuccess;
  cudaResourceViewDesc& view = t.view.emplace();
  std::memcpy(&view, &given, view_bytes);
  FAIL_UNLESS(view.firstMipmapLevel == 0 && view.lastMipmapLevel == 0, cudaErrorInvalidValue);
  const cudaExtent extent = t.resource.res.array.array->extent;
  const std::optional<cudaChannelFormatDesc> format = format_of_view(number_of(view.format));
  FAIL_UNLESS(format && element_bytes(*format) == element_bytes(t.format), cudaErrorInvalidValue);
  const bool expands = is_compressed(*format) && !is_compressed(t.format);
  const u64 scale = expands ? block_side : 1;
  FAIL_UNLESS(!expands || (t.format.f == cudaChannelFormatKindUnsigned && t.format.x == 32),
              cudaErrorInvalidValue);
  FAIL_UNLESS(is_compressed(*format) >= is_compressed(t.format) &&
                  view.width == extent.width * scale && view.height == extent.height * scale &&
                  view.depth == extent.depth,
              cudaErrorInvalidValue);
  t.format = *format;
  t.size[0] = view.width, t.size[1] = std::max<u64>(view.height, 1);
  return cudaSuccess;
}

// Validates the filter and read modes. CUDA checks them against the resource's format, not a
// view's.
cudaError_t check_sampling(const Texture& t) {
  const cudaTextureDesc& sampling = t.sampling;
  const bool integers = t.format.f <= cudaChannelFormatKindUnsigned;
  const bool can_normalise = integers && t.format.x < 32;
  const bool must_normalise = is_compressed(t.format) && t.format.x == 8;
  const bool normalises = number_of(sampling.readMode) == cudaReadModeNormalizedFloat;
  FAIL_UNLESS(!integers || (normalises && can_normalise) ||
                  number_of(sampling.filterMode) != cudaFilterModeLinear,
              cudaErrorInvalidFilterSetting);
  FAIL_UNLESS(normalises == must_normalise || can_normalise, cudaErrorInvalidNormSetting);
  FAIL_UNLESS(number_of(sampling.filterMode) <= cudaFilterModeLinear, cudaErrorInvalidValue);
  for (const cudaTextureAddressMode& mode : sampling.addressMode)
    FAIL_UNLESS(number_of(mode) <= cudaAddressModeBorder, cudaErrorInvalidValue);
  return cudaSuccess;
}

}  // namespace

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format,
                              cudaExtent extent, unsigned flags) {
  if (flags & (cudaArrayLayered | cudaArrayCubemap)) unsupported("layered and cubemap arrays");
  constexpr unsigned known_flags = 0xFF;
  FAIL_UNLESS(array && format && flags <= known_flags && is_valid_extent(extent, flags),
              cudaErrorInvalidValue);
  FAIL_UNLESS(is_valid_format(*format), cudaErrorInvalidChannelDescriptor);
  if (is_compressed(*format)) {
    FAIL_UNLESS(extent.height != 0, cudaErrorInvalidValue);
    FAIL_UNLESS(!(flags & cudaArraySurfaceLoadStore), cudaErrorNotSupported);
  }
  const u64 pitch = elements_for(extent.width, *format) * element_bytes(*format),
            rows = elements_for(std::max<u64>(extent.height, 1), *format),
            slices = std::max<u64>(extent.depth, 1);
  void* storage;
  CHECKED(cudaMalloc(&storage, pitch * rows * slices));
  *array = new cudaArray{*format, extent, flags, {to_address(storage), pitch, rows}, slices};
  Lock lock;
  arrays().insert(*array);
  return cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  if (!array) return cudaSuccess;
  CHECKED(cudaFree(to_pointer(array->storage.address)));
  Lock lock;
  arrays().erase(array);
  delete array;
  return cudaSuccess;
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
  Texture t{.sampling = *sampling};
  std::memcpy(&t.resource, given, resource_bytes);
  Lock lock;
  CHECKED(lay_out(t));
  CHECKED(check_sampling(t));
  if (view) CHECKED(apply_view(t, *view));
  if (sampling->sRGB && !is_compressed(t.format)) unsupported("sRGB in an uncompressed texture");
  FAIL_UNLESS(memory().find(t.address), cudaErrorInvalidValue);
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

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view,
                                                 cudaTextureObject_t handle) {
  Lock lock;
  FAIL_UNLESS(view && textures().count(handle), cudaErrorInvalidValue);
  const cudaResourceViewDesc known = textures()[handle].view.value_or(cudaResourceViewDesc{});
  std::memcpy(view, &known, view_bytes);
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
