// Ray casting with early termination. An item is a ray, and an iteration is a sample.
#include "common/bare_registers.hpp"
#include "common/item_runner.cuh"
#include "common/voxel_sampler.cuh"
#include "raycast/caster.hpp"

namespace examples {
namespace {

/// All that a ray takes along when it changes threads.
struct CastItem {
  int x, y;
  int sample;
  Compositor result;
};

struct CastRays {
  struct State {
    CastItem item;
    Ray ray;
    float2 span;
    bool in_frame;
  };

  VoxelVolume volume;
  Camera camera;
  float termination, shading;
  float4* image;

  /// Each 128 rays are a tile of 8 x 16 pixels, so that a warp begins with 8 x 4.
  __host__ __device__ unsigned tiles_across() const { return (camera.width + 7) / 8; }
  unsigned seeds() const { return 128 * tiles_across() * ((camera.height + 15) / 16); }

  __device__ CastItem seed(unsigned long long index) const {
    const auto tile = static_cast<unsigned>(index / 128),
               place = static_cast<unsigned>(index % 128);
    return {static_cast<int>(tile % tiles_across() * 8 + place % 8),
            static_cast<int>(tile / tiles_across() * 16 + place / 8),
            0,
            {}};
  }

  __device__ State resume(const CastItem& item) const {
    if (item.x >= camera.width || item.y >= camera.height) return {};
    DVRPROF_PIXEL(item.x, item.y);
    const Ray ray = camera.ray(item.x, item.y);
    return {item, ray, clip(ray, volume.box, {0, INFINITY}), true};
  }

  __device__ CastItem suspend(const State& state) const { return state.item; }

  /// Returns whether the ray needs more.
  __device__ bool iterate(State& state, unsigned samples) const {
    if (!state.in_frame) return false;
#pragma unroll 1
    for (; samples != 0 && is_live(state); --samples, ++state.item.sample) {
      DVRPROF_LOOP("sample");
      const VoxelSample sample = sample_at(state, 0);
      if (sample.colour.w > 0) state.item.result.add(lit(sample, state.ray.direction), volume.step);
    }
    if (is_live(state)) return true;
    finish(state);
    return false;
  }

  // The same iteration in parts, for splitting.
  using Probe = Layer;

  __device__ bool is_live(const State& state) const {
    return position(state, 0) < state.span.y && state.item.result.transmittance >= termination;
  }
  __device__ unsigned expected(const State& /*state*/) const { return 0; }
  __device__ bool probe(const State& state, unsigned ahead, Layer& layer) const {
    if (!(position(state, ahead) < state.span.y)) return false;
    DVRPROF_LOOP("sample");
    const VoxelSample sample = sample_at(state, ahead);
    if (sample.colour.w > 0) layer = layer_of(lit(sample, state.ray.direction), volume.step);
    return sample.colour.w > 0;
  }
  __device__ void fold(State& state, Layer layer) const {
    if (state.item.result.transmittance >= termination) state.item.result.add(layer);
  }
  __device__ void advance(State& state, unsigned samples) const {
    state.item.sample += static_cast<int>(samples);
  }
  __device__ void finish(const State& state) const {
    const CastItem& item = state.item;
    if (state.in_frame) DVRPROF_STORE(image[item.y * camera.width + item.x], item.result.result());
  }

  /// Samples lie on a fixed lattice, so t comes from their number and is never accumulated.
  __device__ float position(const State& state, unsigned ahead) const {
    return state.span.x +
           (static_cast<float>(state.item.sample + static_cast<int>(ahead)) + 0.5F) * volume.step;
  }

  __device__ VoxelSample sample_at(const State& state, unsigned ahead) const {
    return sample_voxels(volume, state.ray.origin + position(state, ahead) * state.ray.direction);
  }

  /// Where the field is flat, or not finite, there is no surface to shade.
  __device__ float4 lit(const VoxelSample& sample, float3 direction) const {
    constexpr float flat = 0.004F;
    const float facing =
        (fabsf(dot(sample.gradient, direction)) + flat) / (length(sample.gradient) + flat);
    return dimmed(sample.colour, 1 - shading * (1 - fminf(facing, 1)));
  }
};

class Caster final : public FrameRenderer {
 public:
  Caster(const VoxelScene& scene, const Camera& camera, const CastSettings& settings)
      : scene_(scene),
        image_(static_cast<std::size_t>(camera.width) * camera.height),
        rays_{scene.volume(), camera, static_cast<float>(settings.termination),
              static_cast<float>(settings.shading), image_.data()},
        runner_(settings.regrouping, rays_.seeds(), "",
                {bare_registers::plain_cast, bare_registers::scheduled_cast,
                 bare_registers::split_cast}),
        has_fixed_lanes_(settings.regrouping.splits() && !settings.regrouping.has_own_rule()) {}

  RunStats render() override {
    RunStats stats;
    if (has_fixed_lanes_) {
      // More lanes shorten the longest rays, which matters less in a frame of many waves.
      const auto split =
          rays_.seeds() <= 1 << 19 ? dvrprof::split<4, CastRays> : dvrprof::split<2, CastRays>;
      split(rays_, rays_.seeds(), {nullptr, "", bare_registers::split_cast});
      ++stats.launches;
    } else {
      // Rays give no hint of their length, so only L and P list them.
      runner_.run(rays_, stats, ~0U);
    }
    check(cudaDeviceSynchronize());
    return stats;
  }

  std::vector<NamedBuffer> buffers() const override {
    std::vector<NamedBuffer> buffers = scene_.buffers();
    buffers.push_back(image_.named("image"));
    runner_.add_queue_to(buffers);
    return buffers;
  }

  std::vector<float4> image() const override { return image_.to_host(); }

 private:
  const VoxelScene& scene_;
  Buffer<float4> image_;
  CastRays rays_;
  ItemRunner<CastItem> runner_;
  bool has_fixed_lanes_;
};

}  // namespace

std::unique_ptr<FrameRenderer> make_caster(const VoxelScene& scene, const Camera& camera,
                                           const CastSettings& settings) {
  return std::make_unique<Caster>(scene, camera, settings);
}

}  // namespace examples
