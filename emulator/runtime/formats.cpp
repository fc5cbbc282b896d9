#include "emulator/runtime/formats.hpp"

#include "emulator/device/texture.hpp"
#include "emulator/runtime/api.hpp"

namespace emulator {
namespace {

cudaChannelFormatDesc with_channels(int count, int bits, cudaChannelFormatKind kind) {
  return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? bits : 0, kind};
}

// The only channel description that CUDA accepts for a block-compressed `kind`.
cudaChannelFormatDesc compressed_format(cudaChannelFormatKind kind) {
  switch (kind) {
    case cudaChannelFormatKindUnsignedBlockCompressed4:
    case cudaChannelFormatKindSignedBlockCompressed4:
      return with_channels(1, 8, kind);
    case cudaChannelFormatKindUnsignedBlockCompressed5:
    case cudaChannelFormatKindSignedBlockCompressed5:
      return with_channels(2, 8, kind);
    case cudaChannelFormatKindUnsignedBlockCompressed6H:
    case cudaChannelFormatKindSignedBlockCompressed6H:
      return with_channels(3, 16, kind);
    default:
      return with_channels(4, 8, kind);
  }
}

}  // namespace

bool is_valid_format(const cudaChannelFormatDesc& f) {
  constexpr u32 last_kind = 31;
  if (number_of(f.f) > last_kind) return false;
  if (is_compressed(f)) {
    const cudaChannelFormatDesc only = compressed_format(f.f);
    return std::memcmp(&f, &only, sizeof f) == 0;
  }
  if (f.f > cudaChannelFormatKindNone) unsupported("normalised and video channel formats");
  auto same = [&](int bits) { return bits == 0 || bits == f.x; };
  return f.f != cudaChannelFormatKindNone && (f.x == 8 || f.x == 16 || f.x == 32) && same(f.y) &&
         same(f.z) && f.z == f.w && f.y >= f.z && !(f.f == cudaChannelFormatKindFloat && f.x == 8);
}

std::optional<cudaChannelFormatDesc> format_of_view(u32 view_format) {
  // Both lists follow the order of cudaResourceViewFormat, where each uncompressed type appears
  // with 1, 2 and 4 channels.
  constexpr std::pair<int, cudaChannelFormatKind> plain[] = {
      {8, cudaChannelFormatKindUnsigned},  {8, cudaChannelFormatKindSigned},
      {16, cudaChannelFormatKindUnsigned}, {16, cudaChannelFormatKindSigned},
      {32, cudaChannelFormatKindUnsigned}, {32, cudaChannelFormatKindSigned},
      {16, cudaChannelFormatKindFloat},    {32, cudaChannelFormatKindFloat}};
  constexpr cudaChannelFormatKind compressed[] = {
      cudaChannelFormatKindUnsignedBlockCompressed1, cudaChannelFormatKindUnsignedBlockCompressed2,
      cudaChannelFormatKindUnsignedBlockCompressed3, cudaChannelFormatKindUnsignedBlockCompressed4,
      cudaChannelFormatKindSignedBlockCompressed4,   cudaChannelFormatKindUnsignedBlockCompressed5,
      cudaChannelFormatKindSignedBlockCompressed5,   cudaChannelFormatKindUnsignedBlockCompressed6H,
      cudaChannelFormatKindSignedBlockCompressed6H,  cudaChannelFormatKindUnsignedBlockCompressed7};
  if (const u32 i = view_format - cudaResViewFormatUnsignedChar1; i < 3 * std::size(plain))
    return with_channels(1 << i % 3, plain[i / 3].first, plain[i / 3].second);
  if (const u32 i = view_format - cudaResViewFormatUnsignedBlockCompressed1;
      i < std::size(compressed))
    return compressed_format(compressed[i]);
  return {};
}

}  // namespace emulator
