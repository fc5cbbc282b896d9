// Decodes BC texels with exact arithmetic. A GPU interpolates the endpoints with fewer bits.
#include "emulator/instructions/compressed.hpp"

#include <algorithm>
#include <limits>

namespace emulator {
namespace {

// Decodes a BC1 to BC3 colour block: two RGB565 endpoints, then a 2-bit index per texel. In BC1,
// first <= second selects three colours, and index 3 is transparent black.
double from_colour_block(const u8* block, u32 texel, int channel, bool may_be_transparent) {
  const u16 first = load_as<u16>(block), second = load_as<u16>(block + 2);
  const u32 index = load_as<u32>(block + 4) >> 2 * texel & 3;
  const bool has_three = may_be_transparent && first <= second;
  if (has_three && index == 3) return 0;
  if (channel == 3) return 1;
  constexpr u32 shifts[] = {11, 5, 0}, largest[] = {31, 63, 31};
  const auto value = [&](u32 colour) {
    return double(colour >> shifts[channel] & largest[channel]) / largest[channel];
  };
  const double weight = index < 2 ? index : has_three ? 0.5 : (index - 1) / 3.0;
  return value(first) * (1 - weight) + value(second) * weight;
}

// Decodes a BC4 block: two 8-bit endpoints, then a 3-bit index per texel. If first <= second,
// indices 6 and 7 give the format's minimum and maximum.
template <class Byte>
double from_channel_block(const u8* block, u32 texel) {
  const Byte first = load_as<Byte>(block), second = load_as<Byte>(block + 1);
  const u32 index = load_as<u64>(block) >> (16 + 3 * texel) & 7;
  const auto value = [](Byte byte) {
    return std::max(byte / double(std::numeric_limits<Byte>::max()), -1.0);
  };
  if (first <= second && index >= 6)
    return index == 7 ? 1 : value(std::numeric_limits<Byte>::min());
  const double weight = index < 2 ? index : (index - 1) / (first <= second ? 5.0 : 7.0);
  return value(first) * (1 - weight) + value(second) * weight;
}

template <class Byte>
double from_channel_blocks(const u8* block, u32 texel, int channel, int channels) {
  return channel < channels ? from_channel_block<Byte>(block + 8L * channel, texel) : channel == 3;
}

}  // namespace

double decompress(cudaChannelFormatKind kind, const u8* block, u32 texel, int channel) {
  switch (kind) {
    case cudaChannelFormatKindUnsignedBlockCompressed1:
    case cudaChannelFormatKindUnsignedBlockCompressed1SRGB:
      return from_colour_block(block, texel, channel, true);
    case cudaChannelFormatKindUnsignedBlockCompressed2:
    case cudaChannelFormatKindUnsignedBlockCompressed2SRGB:
      return channel == 3 ? double(load_as<u64>(block) >> 4 * texel & 15) / 15
                          : from_colour_block(block + 8, texel, channel, false);
    case cudaChannelFormatKindUnsignedBlockCompressed3:
    case cudaChannelFormatKindUnsignedBlockCompressed3SRGB:
      return channel == 3 ? from_channel_block<u8>(block, texel)
                          : from_colour_block(block + 8, texel, channel, false);
    case cudaChannelFormatKindUnsignedBlockCompressed4:
      return from_channel_blocks<u8>(block, texel, channel, 1);
    case cudaChannelFormatKindSignedBlockCompressed4:
      return from_channel_blocks<s8>(block, texel, channel, 1);
    case cudaChannelFormatKindUnsignedBlockCompressed5:
      return from_channel_blocks<u8>(block, texel, channel, 2);
    case cudaChannelFormatKindSignedBlockCompressed5:
      return from_channel_blocks<s8>(block, texel, channel, 2);
    default:
      unsupported("fetches from the compressed formats BC6H and BC7");
  }
}

}  // namespace emulator
