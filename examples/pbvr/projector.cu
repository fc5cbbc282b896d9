#include "common/bare_registers.hpp"
#include "common/item_runner.cuh"
#include "pbvr/particles.cuh"
#include "pbvr/projector.hpp"

namespace examples {
namespace {

struct Resolve {
  unsigned long long* nearest;
  const float4* transfer_function;
  int width, height, subpixels;
  float weight;  ///< Of one sub-pixel of one repetition.
  float4* image;
};

/// Adds one repetition to the image, and clears its sub-pixels for the next.
__global__ void resolve_subpixels(Resolve job) {
  const auto pixel = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (pixel >= job.width * job.height) return;
  DVRPROF_PIXEL(pixel);
  const int side = job.subpixels;
  float3 colour{0, 0, 0};
  float covered = 0;
#pragma unroll 1
  for (int i = 0; i < side * side; ++i) {
    DVRPROF_SCOPE("sub-pixel");
    const int index =
        ((pixel / job.width * side + i / side) * job.width + pixel % job.width) * side + i % side;
    const unsigned long long particle = DVRPROF_LOAD(job.nearest[index]);
    if (particle == ~0ULL) continue;
    DVRPROF_STORE(job.nearest[index], ~0ULL);
    const float4 entry = DVRPROF_LOAD(job.transfer_function[static_cast<unsigned>(particle)]);
    colour = colour + float3{entry.x, entry.y, entry.z};
    ++covered;
  }
  const float4 before = DVRPROF_LOAD(job.image[pixel]);
  colour = float3{before.x, before.y, before.z} + job.weight * colour;
  const float4 after = {colour.x, colour.y, colour.z, before.w + job.weight * covered};
  DVRPROF_STORE(job.image[pixel], after);
}

/// See ScatterParticles::extinctions. `reference` is the reference length in the camera's space.
std::vector<float> greatest_extinctions(const TransferFunction& table, float reference) {
  std::vector<float> greatest(table.size() * table.size());
  for (std::size_t low = 0; low < table.size(); ++low) {
    float most = 0;
    for (std::size_t high = low; high < table.size(); ++high) {
      most = std::max(most, -std::log(transmittance_of(table[high].w, 1)) / reference);
      greatest[low * table.size() + high] = most;
    }
  }
  return greatest;
}

/// `job` points to host memory.
void check_particle_count(const ScatterParticles& job, std::size_t cells, int repetitions) {
  double all = 0;
  for (unsigned i = 0; i < cells; ++i) {
    const ViewedCell cell = job.load_cell(i);
    const double mean = job.density_in(cell) * cell.volume();
    all += mean < 1e9 ? mean * repetitions : INFINITY;
  }
  if (all > 1e11) {
    throw std::runtime_error(
        "the frame would take too many particles; lower --opacity, --subpixels, --repetitions or "
        "--zoom");
  }
}

class Projector final : public FrameRenderer {
 public:
  Projector(const Scene& scene, const Camera& camera, const ParticleSettings& settings)
      : settings_(settings),
        vertices_(scene.vertices),
        tetrahedra_(scene.tetrahedra),
        scalars_(scene.scalars),
        transfer_function_(scene.transfer_function),
        image_(static_cast<std::size_t>(camera.width) * camera.height),
        runner_(settings.regrouping, static_cast<unsigned>(scene.tetrahedra.size()), "particles",
                {bare_registers::plain_scatter, bare_registers::scheduled_scatter,
                 bare_registers::split_scatter}) {
    const int side = settings.subpixels;
    if (image_.size() * side * side > 1U << 28)
      throw std::runtime_error("the frame has over 2^28 sub-pixels; lower --subpixels or --size");
    nearest_ = Buffer<unsigned long long>(image_.size() * side * side);
    const Projection projection = Projection::of(camera, side);
    const std::vector<float> extinctions = greatest_extinctions(
        scene.transfer_function, scene.reference_length * length(projection.axes[0]));
    extinctions_ = Buffer<float>(extinctions);
    scatter_ = {scene.vertices.data(),
                scene.tetrahedra.data(),
                scene.scalars.data(),
                extinctions.data(),
                static_cast<int>(scene.transfer_function.size()),
                projection,
                side,
                settings.classic,
                {},
                nearest_.data()};
    check_particle_count(scatter_, scene.tetrahedra.size(), settings.repetitions);
    scatter_.vertices = vertices_.data();
    scatter_.tetrahedra = tetrahedra_.data();
    scatter_.scalars = scalars_.data();
    scatter_.extinctions = extinctions_.data();
    resolve_ = {nearest_.data(),
                transfer_function_.data(),
                camera.width,
                camera.height,
                side,
                1 / static_cast<float>(side * side * settings.repetitions),
                image_.data()};
  }

  RunStats render() override {
    RunStats stats;
    image_.clear();
    check(cudaMemset(nearest_.data(), 0xff, nearest_.bytes()));
    const auto blocks = static_cast<unsigned>((image_.size() + 127) / 128);
    for (int i = 0; i < settings_.repetitions; ++i, ++stats.launches) {
      scatter_.key = RandomKey{}.then(settings_.key).then(i);
      runner_.run(scatter_, stats, 32);
      dvrprof::launch(resolve_subpixels,
                      {blocks, 128, 0, nullptr, "resolve", bare_registers::resolve_subpixels},
                      resolve_);
    }
    check(cudaDeviceSynchronize());
    return stats;
  }

  std::vector<NamedBuffer> buffers() const override {
    std::vector<NamedBuffer> buffers = {
        vertices_.named("vertices"),  tetrahedra_.named("tetrahedra"),
        scalars_.named("scalars"),    extinctions_.named("extinctions"),
        nearest_.named("sub-pixels"), transfer_function_.named("transfer function"),
        image_.named("image")};
    runner_.add_queue_to(buffers);
    return buffers;
  }

  std::vector<float4> image() const override { return image_.to_host(); }

 private:
  ParticleSettings settings_;
  Buffer<float3> vertices_;
  Buffer<uint4> tetrahedra_;
  Buffer<float> scalars_, extinctions_;
  Buffer<float4> transfer_function_, image_;
  Buffer<unsigned long long> nearest_;
  ScatterParticles scatter_{};
  Resolve resolve_{};
  ItemRunner<CellItem> runner_;
};

}  // namespace

std::unique_ptr<FrameRenderer> make_projector(const Scene& scene, const Camera& camera,
                                              const ParticleSettings& settings) {
  return std::make_unique<Projector>(scene, camera, settings);
}

}  // namespace examples
