// Texture and surface objects, as instructions see them. A surface is a texture whose sampling goes
// unused.
#pragma once

#include <texture_types.h>

#include <map>

#include "tools/emulator/common.hpp"

namespace emulator {

struct Texture {
  cudaResourceDesc resource;
  cudaTextureDesc sampling;
  cudaChannelFormatDesc format;
  u64 address;  // of the first texel, in device memory
  u64 size[3];  // in texels, at least 1
  u64 pitch;    // bytes per row
};

inline u32 texel_bytes(const cudaChannelFormatDesc& f) { return (f.x + f.y + f.z + f.w) / 8; }

std::map<u64, Texture>& textures();  // by handle

}  // namespace emulator
