// Texture and surface objects, as instructions see them. A surface is a texture whose sampling goes
// unused.
#pragma once

#include <texture_types.h>

#include <map>
#include <optional>

#include "emulator/common.hpp"

namespace emulator {

struct Texture {
  cudaResourceDesc resource;
  cudaTextureDesc sampling;
  cudaChannelFormatDesc format;  // the view's, if it has one
  u64 address;                   // of the first texel, in device memory
  u64 size[3];                   // in texels; 1 along an axis that it lacks
  u64 pitch;                     // bytes per row, of texels or of compressed blocks
  std::optional<cudaResourceViewDesc> view{};
};

// A block-compressed format stores squares of so many texels a side.
constexpr u64 block_side = 4;

inline bool is_compressed(const cudaChannelFormatDesc& f) {
  return f.f >= cudaChannelFormatKindUnsignedBlockCompressed1 &&
         f.f <= cudaChannelFormatKindUnsignedBlockCompressed7SRGB;
}

// Of a texel, or of a compressed block.
inline u32 element_bytes(const cudaChannelFormatDesc& f) {
  if (!is_compressed(f)) return (f.x + f.y + f.z + f.w) / 8;
  return f.f <= cudaChannelFormatKindUnsignedBlockCompressed1SRGB || f.y == 0 ? 8 : 16;
}

// The elements that so many texels take, along x or y.
inline u64 elements_for(u64 texels, const cudaChannelFormatDesc& f) {
  return is_compressed(f) ? round_up(texels, block_side) / block_side : texels;
}

std::map<u64, Texture>& textures();  // by handle

}  // namespace emulator
