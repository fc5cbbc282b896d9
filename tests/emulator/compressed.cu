// Block-compressed arrays and resource views. With an argument it fetches from BC7.
#include <array>

#include "check.hpp"

using Bytes = std::vector<unsigned char>;
using Texels = std::vector<std::array<float, 4>>;

// A GPU interpolates between a block's endpoints with few bits.
constexpr double tolerance = 0.02;

// Red and blue, with the indices 0, 1, 2, 3 in each row. In the second, blue comes first.
const Bytes four_colours = {0x00, 0xF8, 0x1F, 0x00, 0xE4, 0xE4, 0xE4, 0xE4},
            three_colours = {0x1F, 0x00, 0x00, 0xF8, 0xE4, 0xE4, 0xE4, 0xE4};
// The indices 0 to 7 in the first two rows.
Bytes channel(int first, int second) {
  return {uint8_t(first), uint8_t(second), 0x88, 0xC6, 0xFA, 0, 0, 0};
}

Bytes operator+(Bytes first, const Bytes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Reads the first texels of the last of 2 x 2 blocks.
__global__ void read_block(cudaTextureObject_t t, float4* out) {
  const unsigned x = threadIdx.x % 4, y = threadIdx.x / 4;
  out[threadIdx.x] = tex2D<float4>(t, 4.5f + float(x), 4.5f + float(y));
}

void check_block(const cudaChannelFormatDesc& format, const cudaResourceViewDesc* view,
                 const Bytes& block, const Texels& wanted) {
  const size_t side = view ? 2 : 8, row = 2 * block.size();
  cudaResourceDesc resource{cudaResourceTypeArray};
  OK(cudaMallocArray(&resource.res.array.array, &format, side, side));
  cudaExtent extent{};
  cudaChannelFormatDesc kept{};
  OK(cudaArrayGetInfo(&kept, &extent, nullptr, resource.res.array.array));
  CHECK(extent.width == side && extent.height == side && kept.f == format.f);
  const Bytes blocks = Bytes(3 * block.size()) + block;
  OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, blocks.data(), row, row, 2,
                         cudaMemcpyHostToDevice));
  cudaTextureDesc sampling{};
  sampling.readMode = view ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
  cudaTextureObject_t texture = 0;
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, view));
  if (view) {
    cudaResourceViewDesc known{};
    OK(cudaGetTextureObjectResourceViewDesc(&known, texture));
    CHECK(known.format == view->format && known.width == 8);
  }
  const Dev<std::array<float, 4>> out(16);
  read_block<<<1, 16>>>(texture, reinterpret_cast<float4*>(out.p));
  const Texels got = out.get();
  const int channels = format.f == cudaChannelFormatKindUnsigned
                           ? 1
                           : (format.x + format.y + format.z + format.w) / 8;
  for (size_t i = 0; i < wanted.size(); i++)
    for (int c = 0; c < channels; c++) NEAR(wanted[i][c], tolerance, got[i][c]);
}

// As an array of that kind, and as a view of plain integers.
template <cudaChannelFormatKind kind>
void check_format(cudaResourceViewFormat view_format, const Bytes& block, const Texels& wanted) {
  check_block(cudaCreateChannelDesc<kind>(), nullptr, block, wanted);
  const cudaResourceViewDesc view{view_format, 8, 8};
  check_block(block.size() == 8 ? cudaCreateChannelDesc<uint2>() : cudaCreateChannelDesc<uint4>(),
              &view, block, wanted);
}
#define CHECK_FORMAT(name, ...) \
  check_format<cudaChannelFormatKind##name>(cudaResViewFormat##name, __VA_ARGS__)

int main(int argc, char**) {
  if (argc > 1) CHECK_FORMAT(UnsignedBlockCompressed7, Bytes(16), {});
  constexpr float third = 1.f / 3;
  CHECK_FORMAT(UnsignedBlockCompressed1, four_colours,
               {{1, 0, 0, 1}, {0, 0, 1, 1}, {2 * third, 0, third, 1}, {third, 0, 2 * third, 1}});
  CHECK_FORMAT(UnsignedBlockCompressed1, three_colours,
               {{0, 0, 1, 1}, {1, 0, 0, 1}, {0.5f, 0, 0.5f, 1}, {0, 0, 0, 0}});
  CHECK_FORMAT(
      UnsignedBlockCompressed2, Bytes{0xF0, 0x35, 0, 0, 0, 0, 0, 0} + three_colours,
      {{0, 0, 1, 0}, {1, 0, 0, 1}, {third, 0, 2 * third, third}, {2 * third, 0, third, 0.2f}});
  CHECK_FORMAT(UnsignedBlockCompressed3, channel(255, 0) + four_colours,
               {{1, 0, 0, 1}, {0, 0, 1, 0}, {2 * third, 0, third, 6.f / 7}});
  CHECK_FORMAT(UnsignedBlockCompressed4, channel(255, 0),
               {{1}, {0}, {6.f / 7}, {5.f / 7}, {4.f / 7}, {3.f / 7}, {2.f / 7}, {1.f / 7}, {1}});
  CHECK_FORMAT(UnsignedBlockCompressed4, channel(51, 102),
               {{0.2f}, {0.4f}, {0.24f}, {0.28f}, {0.32f}, {0.36f}, {0}, {1}});
  CHECK_FORMAT(SignedBlockCompressed4, channel(-127, 0),
               {{-1}, {0}, {-0.8f}, {-0.6f}, {-0.4f}, {-0.2f}, {-1}, {1}});
  CHECK_FORMAT(UnsignedBlockCompressed5, channel(255, 0) + channel(0, 255),
               {{1, 0}, {0, 1}, {6.f / 7, 0.2f}});
  CHECK_FORMAT(SignedBlockCompressed5, channel(127, -127) + channel(0, 127),
               {{1, 0}, {-1, 1}, {5.f / 7, 0.2f}});
  return wrong_answers != 0;
}
