// Frames of 64x1 pixels whose figures can be worked out, for the tests of the viewer and of
// inspect. Usage: viewer_scenes SCENE. It writes SCENE.json and SCENE.trace.
#include <cstdio>
#include <dvrprof/dvrprof.hpp>
#include <dvrprof/report/measured.hpp>
#include <string>

#include "common/buffer.hpp"

namespace scenes {

constexpr unsigned pixels = 64, values = 4096;

/// In the last load, L1 serves lanes 0 to 7, L2 lanes 8 to 15, and DRAM the others.
__global__ void three_caches(const float* data) {
  const unsigned lane = threadIdx.x;
  const float* const own = &data[lane / 8 * 1024 + lane % 8];
  DVRPROF_PIXEL(lane, 0);
  if (lane < 8) static_cast<void>(DVRPROF_LOAD(*own));
  __syncwarp();
  if (lane / 8 == 1) static_cast<void>(DVRPROF_LDCG(own));
  __syncwarp();
  static_cast<void>(DVRPROF_LOAD(*own));
}

/// Lane 0 takes 50,000 steps, and lane 1 twice as many.
__global__ void long_ray(const float* data) {
  DVRPROF_PIXEL(threadIdx.x, 0);
  for (unsigned step = 0; step < 50000 * (1 + threadIdx.x); ++step)
    static_cast<void>(DVRPROF_LOAD(data[0]));
}

/// The pixel 0 is taken up 20 times.
__global__ void many_stretches(const float* data) {
  for (unsigned stretch = 0; stretch < 20; ++stretch) {
    DVRPROF_PIXEL(0, 0);
    static_cast<void>(DVRPROF_LOAD(data[0]));
    DVRPROF_NO_PIXEL();
  }
}

/// Each pixel reads 64 values, and all of them read the whole buffer.
__global__ void read_all(const float* data, unsigned swap, unsigned mask, unsigned* count) {
  DVRPROF_PIXEL(threadIdx.x, 0);
  for (unsigned i = threadIdx.x ^ swap; i < values; i += pixels)
    static_cast<void>(DVRPROF_LOAD(data[i & mask]));
  atomicAdd(DVRPROF_ATOMIC(count), 1U);
}

__global__ void fetch_and_store(cudaTextureObject_t texture, float* secret_out) {
  const int x = static_cast<int>(threadIdx.x);
  DVRPROF_PIXEL(x, 0);
  DVRPROF_STORE(secret_out[x], DVRPROF_TEX1DFETCH(float, texture, x));
}

void launch(const std::string& scene, float* data, cudaTextureObject_t texture, unsigned* count) {
  if (scene == "caches") return dvrprof::launch(three_caches, 1, 32, data);
  if (scene == "long") return dvrprof::launch(long_ray, 1, 2, data);
  if (scene == "stretches") return dvrprof::launch(many_stretches, 1, 1, data);
  if (scene == "fetch") return dvrprof::launch(fetch_and_store, 1, pixels, texture, data + pixels);
  if (scene == "empty") return;
  // "swapped" has the same counts as "whole" in each pixel and each sector, and "half" in each
  // pixel.
  dvrprof::launch(read_all, 1, pixels, data, scene == "swapped" ? 32U : 0U,
                  scene == "half" ? values / 2 - 1 : values - 1, count);
}

/// As if a GPU had measured 8 us, in which the second warp took three times as long as the first.
void add_times(dvrprof::Report& report) {
  dvrprof::MeasuredReport measured;
  measured.seconds = 8e-6;
  measured.lines = {{"/home/someone/march.cu", 7, {}, 8e-6, true}};
  dvrprof::detail::TimedLaunch launch{8e-6, {}};
  launch.warps[{0, 0}] = {1, 101, 0, 100, 0};
  launch.warps[{0, 1}] = {1, 301, 0, 300, 0};
  dvrprof::detail::add_measured(report, measured, {launch});
}

}  // namespace scenes

int main(int argc, char** argv) try {
  using scenes::pixels, scenes::values;
  const std::string scene = argc > 1 ? argv[1] : "whole";
  const examples::Buffer<float> data(values);
  const examples::Buffer<unsigned> count(1);
  data.clear();
  count.clear();
  dvrprof::tag("data", data.data(), data.bytes());
  dvrprof::tag("count", count.data(), count.bytes());
  cudaTextureObject_t texture = 0;
  if (scene == "fetch") {
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {data.data(), cudaCreateChannelDesc<float>(), data.bytes()};
    const cudaTextureDesc sampler{};
    examples::check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    dvrprof::tag_texture("data", texture);
  }
  dvrprof::Options options;
  options.gpu = "t4";
  options.trace_path = scene + ".trace";
  if (scene == "sampled") options.region = {0, 0, 8, 1};
  dvrprof::begin_frame(pixels, 1, options);
  scenes::launch(scene, data.data(), texture, count.data());
  dvrprof::Report report = dvrprof::report();
  if (scene == "timed") scenes::add_times(report);
  report.write_json(scene + ".json");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
