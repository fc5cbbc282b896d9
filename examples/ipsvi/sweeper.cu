#include <optional>

#include "common/bare_registers.hpp"
#include "ipsvi/front.cuh"
#include "ipsvi/split_line.cuh"
#include "ipsvi/sweeper.hpp"

namespace examples {
namespace {

/// The plain schedule: a launch for each line, and a thread for each of its rays.
__global__ void sweep_line(Sweep sweep, int j) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= sweep.rays) return;
  const int2 pixel = sweep.pixel(i, j);
  DVRPROF_PIXEL(pixel.x, pixel.y);
  const Ray ray = sweep.camera.ray(pixel.x, pixel.y);
  Compositor result;
#pragma unroll 1
  for (int k = 0; k < sweep.samples; ++k) sweep.add_sample<false>(ray, i, j, k, result);
  DVRPROF_STORE(sweep.image[pixel.y * sweep.camera.width + pixel.x], result.result());
}

class AnySweep final : public Sweeper {
 public:
  AnySweep(const VoxelScene& scene, const Camera& camera, const SweepSettings& settings)
      : scene_(scene),
        image_(static_cast<std::size_t>(camera.width) * camera.height),
        splits_(settings.schedule == "split") {
    const SweepPlan plan = plan_sweep(scene, camera, settings.light);
    const bool plain = settings.schedule == "plain";
    const auto rays = static_cast<std::size_t>(plan.rays);
    cache_ = Buffer<float>(2 * rays * plan.samples);
    if (settings.keep_arrivals) arrivals_ = Buffer<float>(rays * plan.lines * plan.samples);
    front_.sweep = {plan,
                    scene.volume(),
                    camera,
                    static_cast<float>(settings.ambient),
                    cache_.data(),
                    plain ? 1 : plan.samples,
                    plain ? plan.rays : 1,
                    arrivals_.data(),
                    image_.data()};
    if (plain || splits_) return;

    front_.windows = (plan.samples + 31) / 32;
    front_.reach = static_cast<int>(
        std::min<double>(std::ceil(std::abs(plan.sample_shift) / 32), front_.windows - 1));
    ended_ = Buffer<unsigned>(rays * plan.lines * front_.windows);
    front_.ended = ended_.data();
    dvrprof::SchedulerOptions options;
    options.capacity = rays * front_.windows;  // a window waits for its like on the line before
    options.priorities = 2;
    options.blocks = settings.blocks;
    options.warp_items = true;
    options.fill_blocks = false;
    options.registers_per_thread = bare_registers::sweep_front;
    scheduler_.emplace(options);
  }

  RunStats render() override {
    RunStats stats;
    const Sweep& sweep = front_.sweep;
    if (scheduler_) {
      ended_.clear();
      stats.add_scheduled(scheduler_->run(front_, sweep.rays));
      return stats;
    }
    // Blocks of one warp, so that a line reaches as many SMs as it can.
    dvrprof::LaunchConfig config{static_cast<unsigned>(sweep.rays + 31) / 32, 32};
    config.registers_per_thread = bare_registers::sweep_line;
    for (int j = 0; j < sweep.lines; ++j, ++stats.launches) {
      if (splits_) {
        dvrprof::split<256>(SplitLine{sweep, j}, sweep.rays,
                            {nullptr, "", bare_registers::split_line});
      } else {
        dvrprof::launch(sweep_line, config, sweep, j);
      }
    }
    check(cudaDeviceSynchronize());
    return stats;
  }

  std::vector<NamedBuffer> buffers() const override {
    std::vector<NamedBuffer> buffers = scene_.buffers();
    buffers.push_back(cache_.named("light"));
    buffers.push_back(image_.named("image"));
    if (scheduler_) {
      buffers.push_back(ended_.named("dependencies"));
      buffers.push_back({"queue", scheduler_->data(), scheduler_->size()});
    }
    return buffers;
  }

  std::vector<float4> image() const override { return image_.to_host(); }
  std::vector<float> arrivals() const override { return arrivals_.to_host(); }

 private:
  const VoxelScene& scene_;
  Buffer<float4> image_;
  bool splits_;
  Buffer<float> cache_, arrivals_;
  Buffer<unsigned> ended_;
  SweepFront front_{};
  std::optional<dvrprof::Scheduler<SampleWindow>> scheduler_;
};

}  // namespace

std::unique_ptr<Sweeper> make_sweeper(const VoxelScene& scene, const Camera& camera,
                                      const SweepSettings& settings) {
  return std::make_unique<AnySweep>(scene, camera, settings);
}

}  // namespace examples
