// A ray caster that has no pointer load: it samples a 3D texture, and colours it with a 1D one.
// Every line that profiling added or changed names dvrprof.
#include <algorithm>
#include <cmath>
#include <dvrprof/dvrprof.hpp>
#include <vector>

#include "common/bare_registers.hpp"
#include "common/buffer.hpp"
#include "common/frame_arguments.hpp"
#include "common/vec3.hpp"

namespace texture_raycaster {

using namespace examples;

/// `at` is in the cube from -1 to 1.
__device__ float density_at(cudaTextureObject_t volume, float3 at) {
  return DVRPROF_TEX3D(float, volume, 0.5F * at.x + 0.5F, 0.5F * at.y + 0.5F, 0.5F * at.z + 0.5F);
}

__global__ void cast_rays(cudaTextureObject_t volume, cudaTextureObject_t transfer, float step,
                          uchar4* image, int width, int height) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (x >= width || y >= height) return;
  DVRPROF_PIXEL(x, y);

  const float3 forward{-0.48F, -0.36F, -0.8F}, right{0.8575F, 0, -0.5145F};
  const float3 up = cross(right, forward);
  const float u = static_cast<float>(2 * x + 1 - width) / static_cast<float>(height);
  const float v = static_cast<float>(height - 2 * y - 1) / static_cast<float>(height);
  const float3 direction = forward + 0.28F * u * right + 0.28F * v * up;
  const Ray ray{-4.0F * forward, 1 / length(direction) * direction};
  const float2 span = clip(ray, {{-1, -1, -1}, {1, 1, 1}}, {0, INFINITY});

  float3 colour{0, 0, 0};
  float transmittance = 1;
  float t = span.x;
#pragma unroll 1
  while (t < span.y && transmittance > 0.02F) {
    DVRPROF_SCOPE("step");
    DVRPROF_COUNT("steps", 1);
    const float3 at = ray.origin + t * ray.direction;
    const float density = density_at(volume, at);
    if (DVRPROF_BRANCH(density > 0.1F)) {
      DVRPROF_SCOPE("shade");
      const float4 sample = DVRPROF_TEX1D(float4, transfer, density);
      // The slope towards the light stands in for a normal.
      const float slope = density - density_at(volume, at + float3{0, 0.03F, 0.02F});
      const float light = fminf(fmaxf(0.6F + 5 * slope, 0.2F), 1.3F);
      const float opacity = fminf(sample.w * step, 1);
      colour = colour + transmittance * opacity * light * float3{sample.x, sample.y, sample.z};
      transmittance *= 1 - opacity;
    }
    t += step;
  }
  const auto byte = [&](float value, float background) {
    return static_cast<unsigned char>(255 * fminf(value + transmittance * background, 1));
  };
  image[y * width + x] =
      make_uchar4(byte(colour.x, 0.07F), byte(colour.y, 0.08F), byte(colour.z, 0.11F), 255);
}

/// The density of hydrogen's 3d orbital: two lobes and a ring.
std::vector<unsigned char> make_orbital(int side) {
  std::vector<unsigned char> voxels;
  const auto coordinate = [&](int i) { return 20.0 * (2 * (i % side) + 1 - side) / side; };
  for (int i = 0; i < side * side * side; ++i) {
    const double x = coordinate(i), y = coordinate(i / side), z = coordinate(i / side / side);
    const double wave = (2 * y * y - x * x - z * z) * std::exp(-std::hypot(x, y, z) / 3);
    voxels.push_back(static_cast<unsigned char>(26 * std::abs(wave)));
  }
  return voxels;
}

/// Colours, and extinction for each unit of length.
std::vector<float4> make_transfer_function() {
  std::vector<float4> table;
  for (int i = 0; i < 256; ++i) {
    const float density = static_cast<float>(i) / 255;
    const float core = std::fmin(std::fmax((density - 0.3F) / 0.25F, 0.0F), 1.0F);
    table.push_back(
        {0.2F + 0.8F * core, 0.6F, 1 - 0.85F * core, density < 0.22F ? 0 : 3 + 40 * core * core});
  }
  return table;
}

/// A texture over an array of its own, with normalised coordinates and a linear filter.
class Texture {
 public:
  template <class Texel>
  Texture(std::vector<Texel> texels, cudaExtent extent, cudaTextureReadMode read_mode) {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>();
    check(cudaMalloc3DArray(&array_, &format, extent));
    cudaMemcpy3DParms copy{};
    copy.extent = {extent.width, std::max<size_t>(extent.height, 1),
                   std::max<size_t>(extent.depth, 1)};
    copy.srcPtr = {texels.data(), extent.width * sizeof(Texel), extent.width, copy.extent.height};
    copy.dstArray = array_;
    copy.kind = cudaMemcpyHostToDevice;
    check(cudaMemcpy3D(&copy));

    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array_;
    cudaTextureDesc sampling{};
    for (cudaTextureAddressMode& mode : sampling.addressMode) mode = cudaAddressModeClamp;
    sampling.filterMode = cudaFilterModeLinear;
    sampling.readMode = read_mode;
    sampling.normalizedCoords = 1;
    check(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
  }
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture() {
    cudaDestroyTextureObject(object);
    cudaFreeArray(array_);
  }

  cudaTextureObject_t object = 0;

 private:
  cudaArray_t array_ = nullptr;
};

void render(const examples::FrameArguments& frame) {
  const auto side = static_cast<size_t>(frame.voxels);
  const Texture volume(make_orbital(frame.voxels), {side, side, side}, cudaReadModeNormalizedFloat);
  const Texture transfer(make_transfer_function(), {256, 0, 0}, cudaReadModeElementType);
  const Buffer<uchar4> image(static_cast<size_t>(frame.width) * frame.height);

  dvrprof::tag_texture("volume", volume.object);
  dvrprof::tag_texture("transfer", transfer.object);
  dvrprof::Options options;
  options.registers_per_thread = bare_registers::cast_rays;  // for dvrprof
  dvrprof::begin_frame(frame.width, frame.height, options);
  dvrprof::launch(cast_rays, dim3((frame.width + 7) / 8, (frame.height + 15) / 16), dim3(8, 16),
                  volume.object, transfer.object, 2.0F / static_cast<float>(side), image.data(),
                  frame.width, frame.height);
  frame.save(image.to_host().data(), dvrprof::report());
}

}  // namespace texture_raycaster

int main(int argc, char** argv) {
  return examples::run_example(argc, argv, "Profiles a ray caster that reads only textures.",
                               texture_raycaster::render);
}
