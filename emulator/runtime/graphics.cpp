// OpenGL interop. A resource has memory of its own, which is copied from OpenGL when it is mapped
// and back when it is unmapped. That takes a current context with OpenGL 4.5, as Mesa's has.
#include <dlfcn.h>

#include <span>

#include "emulator/runtime/api.hpp"

struct cudaGraphicsResource {
  unsigned name;  // OpenGL's
  bool is_read_only;
  bool is_mapped = false;
  // For a buffer.
  void* memory = nullptr;
  size_t bytes = 0;
  // For a texture: its finest level, and OpenGL's names for the layout of a texel.
  cudaArray_t array = nullptr;
  unsigned format = 0, type = 0;
};

namespace emulator {
namespace {

// OpenGL's constants, so that the emulator builds without its headers.
namespace gl {
enum : unsigned {
  buffer_size = 0x8764,
  texture_2d = 0xDE1,
  texture_3d = 0x806F,
  texture_rectangle = 0x84F5,
  width = 0x1000,
  height = 0x1001,
  depth = 0x8071,
  red_bits = 0x805C,
  green_bits = 0x805D,
  blue_bits = 0x805E,
  red_type = 0x8C10,
  signed_byte = 0x1400,
  signed_int = 0x1404,
  unsigned_int = 0x1405,
  single = 0x1406,
  half = 0x140B,
  signed_normalised = 0x8F9C,
  red = 0x1903,
  rg = 0x8227,
  rgba = 0x1908,
  red_integer = 0x8D94,
  rg_integer = 0x8228,
  rgba_integer = 0x8D99,
  pack_buffer = 0x88EB,
  unpack_buffer = 0x88EC,
  pack_binding = 0x88ED,
  unpack_binding = 0x88EF,
};
}  // namespace gl

template <class Result = void, class... Arguments>
Result call_gl(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libGL.so.1", RTLD_LAZY);
  void* const function = library ? dlsym(library, name) : nullptr;
  if (!function) unsupported(format("OpenGL interop without libGL.so.1 and its %s", name));
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

int gl_setting(unsigned name) {
  int value = 0;
  call_gl("glGetIntegerv", name, &value);
  return value;
}

// Calls transfer() while OpenGL reads and writes texels tightly packed, and in host memory.
template <class Transfer>
void with_packed_texels(const Transfer& transfer) {
  // For packing and for unpacking: the alignment, the row's length and the image's height, and the
  // pixels, rows and images to skip.
  constexpr unsigned settings[] = {0xD05, 0xCF5, 0xD02, 0xCF2, 0x806C, 0x806E,
                                   0xD04, 0xCF4, 0xD03, 0xCF3, 0x806B, 0x806D};
  std::map<unsigned, int> kept_settings, kept_buffers;
  for (const unsigned name : settings) {
    kept_settings[name] = gl_setting(name);
    call_gl("glPixelStorei", name, kept_settings.size() <= 2 ? 1 : 0);
  }
  for (const auto& [target, binding] :
       {std::pair{gl::pack_buffer, gl::pack_binding}, {gl::unpack_buffer, gl::unpack_binding}}) {
    kept_buffers[target] = gl_setting(binding);
    call_gl("glBindBuffer", target, 0);
  }
  transfer();
  for (const auto& [name, value] : kept_settings) call_gl("glPixelStorei", name, value);
  for (const auto& [target, buffer] : kept_buffers) call_gl("glBindBuffer", target, buffer);
}

std::set<cudaGraphicsResource_t>& resources() {
  return never_destroyed<std::set<cudaGraphicsResource_t>>();
}

bool is_resource(cudaGraphicsResource_t handle) {
  Lock lock;
  return resources().contains(handle);
}

cudaError_t add_resource(cudaGraphicsResource_t* handle, const cudaGraphicsResource& resource) {
  Lock lock;
  resources().insert(*handle = new cudaGraphicsResource(resource));
  return cudaSuccess;
}

cudaError_t exchange_texels(const cudaGraphicsResource& resource, bool to_opengl) {
  const Rows& storage = resource.array->storage;
  const auto [width, height, depth] = resource.array->extent;
  std::vector<u8> texels(storage.pitch * storage.rows * resource.array->slices);
  if (to_opengl)
    CHECKED(
        cudaMemcpy(texels.data(), to_pointer(storage.address), texels.size(), cudaMemcpyDefault));
  with_packed_texels([&] {
    const unsigned name = resource.name, format = resource.format, type = resource.type;
    if (!to_opengl)
      call_gl("glGetTextureImage", name, 0, format, type, int(texels.size()), texels.data());
    else if (depth == 0)
      call_gl("glTextureSubImage2D", name, 0, 0, 0, int(width), int(height), format, type,
              texels.data());
    else
      call_gl("glTextureSubImage3D", name, 0, 0, 0, 0, int(width), int(height), int(depth), format,
              type, texels.data());
  });
  return to_opengl ? cudaSuccess
                   : cudaMemcpy(to_pointer(storage.address), texels.data(), texels.size(),
                                cudaMemcpyDefault);
}

cudaError_t exchange_bytes(const cudaGraphicsResource& resource, bool to_opengl) {
  std::vector<u8> bytes(resource.bytes);
  if (to_opengl)
    CHECKED(cudaMemcpy(bytes.data(), resource.memory, bytes.size(), cudaMemcpyDefault));
  call_gl(to_opengl ? "glNamedBufferSubData" : "glGetNamedBufferSubData", resource.name, size_t{0},
          bytes.size(), bytes.data());
  return to_opengl ? cudaSuccess
                   : cudaMemcpy(resource.memory, bytes.data(), bytes.size(), cudaMemcpyDefault);
}

cudaError_t set_mapped(int count, cudaGraphicsResource_t* given, cudaStream_t stream,
                       bool is_mapped) {
  FAIL_UNLESS(given && count > 0, cudaErrorInvalidValue);
  for (cudaGraphicsResource_t resource : std::span(given, count)) {
    FAIL_UNLESS(is_resource(resource), cudaErrorInvalidResourceHandle);
    FAIL_UNLESS(resource->is_mapped != is_mapped,
                is_mapped ? cudaErrorAlreadyMapped : cudaErrorNotMapped);
  }
  CHECKED(cudaStreamSynchronize(stream));
  for (cudaGraphicsResource_t resource : std::span(given, count)) {
    resource->is_mapped = is_mapped;
    if (is_mapped || !resource->is_read_only)
      CHECKED((resource->array ? exchange_texels : exchange_bytes)(*resource, !is_mapped));
  }
  return cudaStreamSynchronize(nullptr);
}

}  // namespace
}  // namespace emulator

using namespace emulator;

extern "C" {

cudaError_t cudaGLGetDevices(unsigned* count, int* devices, unsigned room, int) {
  if (devices && room > 0) *devices = 0;
  return answer(count, 1);
}

cudaError_t cudaGLSetGLDevice(int device) { return cudaSetDevice(device); }

cudaError_t cudaGraphicsGLRegisterBuffer(cudaGraphicsResource_t* handle, unsigned buffer,
                                         unsigned flags) {
  FAIL_UNLESS(handle && call_gl<u8>("glIsBuffer", buffer), cudaErrorInvalidValue);
  cudaGraphicsResource resource{buffer, (flags & cudaGraphicsRegisterFlagsReadOnly) != 0};
  call_gl("glGetNamedBufferParameteri64v", buffer, gl::buffer_size, &resource.bytes);
  FAIL_UNLESS(resource.bytes != 0, cudaErrorInvalidValue);
  CHECKED(cudaMalloc(&resource.memory, resource.bytes));
  return add_resource(handle, resource);
}

cudaError_t cudaGraphicsGLRegisterImage(cudaGraphicsResource_t* handle, unsigned texture,
                                        unsigned target, unsigned flags) {
  if (target != gl::texture_2d && target != gl::texture_rectangle && target != gl::texture_3d)
    unsupported("OpenGL images other than 2D and 3D textures");
  FAIL_UNLESS(handle && call_gl<u8>("glIsTexture", texture), cudaErrorInvalidValue);
  const auto property = [&](unsigned name) {
    int value = 0;
    call_gl("glGetTextureLevelParameteriv", texture, 0, name, &value);
    return value;
  };
  const int bits = property(gl::red_bits), green = property(gl::green_bits),
            blue = property(gl::blue_bits);
  FAIL_UNLESS(bits == 8 || bits == 16 || bits == 32, cudaErrorInvalidValue);
  const unsigned kind = property(gl::red_type);
  const bool is_signed = kind == gl::signed_int || kind == gl::signed_normalised;
  cudaGraphicsResource resource{texture, (flags & cudaGraphicsRegisterFlagsReadOnly) != 0};
  if (kind == gl::signed_int || kind == gl::unsigned_int)
    resource.format = blue ? gl::rgba_integer : green ? gl::rg_integer : gl::red_integer;
  else
    resource.format = blue ? gl::rgba : green ? gl::rg : gl::red;
  // The integer types follow each other: signed and unsigned, for 8, 16 and 32 bits.
  resource.type = kind != gl::single ? gl::signed_byte + bits / 16 * 2 + (is_signed ? 0 : 1)
                  : bits == 16       ? gl::half
                                     : gl::single;
  const cudaChannelFormatDesc channels{bits, green, blue, blue,
                                       kind == gl::single ? cudaChannelFormatKindFloat
                                       : is_signed        ? cudaChannelFormatKindSigned
                                                          : cudaChannelFormatKindUnsigned};
  const cudaExtent extent{size_t(property(gl::width)), size_t(property(gl::height)),
                          size_t(target == gl::texture_3d ? property(gl::depth) : 0)};
  CHECKED(cudaMalloc3DArray(&resource.array, &channels, extent, cudaArraySurfaceLoadStore));
  return add_resource(handle, resource);
}

cudaError_t cudaGraphicsUnregisterResource(cudaGraphicsResource_t resource) {
  FAIL_UNLESS(is_resource(resource), cudaErrorInvalidResourceHandle);
  CHECKED(resource->array ? cudaFreeArray(resource->array) : cudaFree(resource->memory));
  Lock lock;
  resources().erase(resource);
  delete resource;
  return cudaSuccess;
}

cudaError_t cudaGraphicsResourceSetMapFlags(cudaGraphicsResource_t resource, unsigned flags) {
  FAIL_UNLESS(is_resource(resource), cudaErrorInvalidResourceHandle);
  return answer(&resource->is_read_only, flags == cudaGraphicsMapFlagsReadOnly);
}

cudaError_t cudaGraphicsMapResources(int count, cudaGraphicsResource_t* given,
                                     cudaStream_t stream) {
  return set_mapped(count, given, stream, true);
}

cudaError_t cudaGraphicsUnmapResources(int count, cudaGraphicsResource_t* given,
                                       cudaStream_t stream) {
  return set_mapped(count, given, stream, false);
}

cudaError_t cudaGraphicsResourceGetMappedPointer(void** pointer, size_t* bytes,
                                                 cudaGraphicsResource_t resource) {
  FAIL_UNLESS(is_resource(resource), cudaErrorInvalidResourceHandle);
  FAIL_UNLESS(resource->is_mapped, cudaErrorNotMapped);
  FAIL_UNLESS(resource->memory, cudaErrorNotMappedAsPointer);
  if (bytes) *bytes = resource->bytes;
  return answer(pointer, resource->memory);
}

cudaError_t cudaGraphicsSubResourceGetMappedArray(cudaArray_t* array,
                                                  cudaGraphicsResource_t resource, unsigned layer,
                                                  unsigned level) {
  FAIL_UNLESS(is_resource(resource), cudaErrorInvalidResourceHandle);
  FAIL_UNLESS(resource->is_mapped, cudaErrorNotMapped);
  FAIL_UNLESS(resource->array, cudaErrorNotMappedAsArray);
  FAIL_UNLESS(layer == 0, cudaErrorInvalidValue);
  if (level != 0) unsupported("the coarser levels of an OpenGL texture");
  return answer(array, resource->array);
}

}  // extern "C"
