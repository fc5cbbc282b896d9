// Asks the runtime what a texture object reads, and how.
#pragma once

#include <string>

#include "dvrprof/cpu/texture_source.hpp"
#include "dvrprof/session/live_tags.hpp"

#if !DVRPROF_DETAIL_CUDA
#include "dvrprof/cpu/textures.hpp"
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

inline TaggedTexture describe_texture(const std::string& name, cudaTextureObject_t handle) {
  cudaResourceDesc resource{};
  cudaTextureDesc sampling{};
  const bool known = handle != 0 &&
                     cudaGetTextureObjectResourceDesc(&resource, handle) == cudaSuccess &&
                     cudaGetTextureObjectTextureDesc(&sampling, handle) == cudaSuccess;
  const TextureSource source = known ? describe_source(resource, sampling) : TextureSource{};
  if (source.sampler.size[0] == 0 || source.texel_bytes() - 1 >= 16) {
    if (DVRPROF_DETAIL_CUDA) cudaGetLastError();
    throw tag_error(name, known ? "mipmapped, layered and cubemap textures are not modelled"
                                : "it is no texture object");
  }
  TextureLayout layout{handle,
                       reinterpret_cast<u64>(source.pointer),
                       source.pitch,
                       0,
                       source.sampler,
                       source.texel_bytes(),
                       false,
                       false,
                       0,
                       0};
  const u32* const size = source.sampler.size;
  const u64 bytes = source.array != nullptr
                        ? layout.lay_out_array()
                        : (size[1] - 1) * source.pitch + u64{size[0]} * layout.texel_bytes;
  return {layout, bytes, source.array};
}

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
