// A wavefront renderer of a cloud. Each launch takes the live rays a few steps on, and packs those
// that survive into the next queue, so a ray changes threads. All arrays lie in one pool. Every
// line that profiling added or changed names dvrprof.
#include <cmath>
#include <dvrprof/dvrprof.hpp>
#include <utility>
#include <vector>

#include "common/bare_registers.hpp"
#include "common/buffer.hpp"
#include "common/frame_arguments.hpp"
#include "common/vec3.hpp"
#include "wavefront/grid.hpp"

namespace wavefront {

using namespace examples;
using Field = Grid<dvrprof::LoadPointer<const float>>;  // was Grid<const float*>

struct alignas(16) Path {
  int pixel;
  float t;
  float transmittance, sunlit;
};

struct Frame {
  int width, height;
  float step;
  Field density, light;
  uchar4* image;

  __device__ Ray ray_of(int pixel) const {
    const int x = pixel % width, y = pixel / width;
    const float u = static_cast<float>(2 * x + 1 - width) / static_cast<float>(height);
    const float v = static_cast<float>(height - 2 * y - 1) / static_cast<float>(height);
    const float3 direction{0.25F * u, 0.25F * v, -1};
    return {{0, 0, 4}, 1 / length(direction) * direction};
  }
  __device__ static float2 span_of(const Ray& ray) {
    return clip(ray, {{-1, -1, -1}, {1, 1, 1}}, {0, INFINITY});
  }
};

struct Queue {
  Path* paths;
  unsigned* size;

  __device__ void push(const Path& path) const {
    const unsigned place = atomicAdd(DVRPROF_ATOMIC(size), 1U);
    DVRPROF_STORE(paths[place], path);
  }
};

__device__ int thread_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

/// The sun stands above. Each thread lights a column of voxels, and so works for no pixel.
__global__ void cast_shadows(Field density, dvrprof::StorePointer<float> light) {
  const int side = density.side;
  const int x = thread_index() % side, z = thread_index() / side;
  if (z >= side) return;
  float left = 1;
#pragma unroll 1
  for (int y = side - 1; y >= 0; --y) {
    light[(z * side + y) * side + x] = left;
    left /= 1 + 0.4F * density.at(x, y, z) / static_cast<float>(side);
  }
}

__device__ void finish(const Frame& frame, const Path& path) {
  const float low = static_cast<float>(path.pixel) / static_cast<float>(frame.width * frame.height);
  const float3 sky = float3{0.2F, 0.4F, 0.75F} + low * float3{0.4F, 0.35F, 0.15F};
  const float3 colour = path.transmittance * sky +
                        (1 - path.transmittance) * float3{0.36F, 0.41F, 0.52F} +
                        path.sunlit * float3{0.7F, 0.62F, 0.48F};
  const auto byte = [](float value) { return static_cast<unsigned char>(255 * fminf(value, 1)); };
  DVRPROF_STORE(frame.image[path.pixel],
                make_uchar4(byte(colour.x), byte(colour.y), byte(colour.z), 255));
}

__global__ void generate(Frame frame, Queue out) {
  const int pixel = thread_index();
  if (pixel >= frame.width * frame.height) return;
  DVRPROF_PIXEL(pixel);
  const float2 span = Frame::span_of(frame.ray_of(pixel));
  const Path path{pixel, span.x, 1, 0};
  span.x < span.y ? out.push(path) : finish(frame, path);
}

__global__ void advance(Frame frame, const Path* paths, int count, Queue out) {
  constexpr int steps_in_a_wave = 16;
  if (thread_index() >= count) return;
  DVRPROF_PIXEL(paths[thread_index()].pixel);
  DVRPROF_COUNT("waves", 1);
  Path path = DVRPROF_LOAD(paths[thread_index()]);
  const Ray ray = frame.ray_of(path.pixel);
  const float end = Frame::span_of(ray).y;
  const auto is_live = [&] { return path.t < end && path.transmittance > 0.02F; };
#pragma unroll 1
  for (int i = 0; i < steps_in_a_wave && is_live(); ++i) {
    DVRPROF_SCOPE("step");
    const float3 at = ray.origin + path.t * ray.direction;
    const float opacity = fminf(frame.density.sample(at) * frame.step, 1);
    if (DVRPROF_BRANCH(opacity > 0)) {
      DVRPROF_SCOPE("shade");
      path.sunlit += path.transmittance * opacity * frame.light.sample(at);
      path.transmittance *= 1 - opacity;
    }
    path.t += frame.step;
  }
  is_live() ? out.push(path) : finish(frame, path);
}

/// Extinction for each unit of length: a few balls, with billows of two sizes.
std::vector<float> make_cloud(int side) {
  const float4 balls[] = {{0, 0.05F, 0, 0.52F},
                          {-0.48F, -0.2F, 0.1F, 0.36F},
                          {0.5F, -0.18F, 0.05F, 0.36F},
                          {0.15F, 0.42F, -0.1F, 0.33F},
                          {0.05F, -0.25F, 0.4F, 0.34F}};
  const auto coordinate = [&](int i) {
    return 2 * static_cast<float>(i % side) / static_cast<float>(side - 1) - 1;
  };
  std::vector<float> voxels;
  for (int i = 0; i < side * side * side; ++i) {
    const float x = coordinate(i), y = coordinate(i / side), z = coordinate(i / side / side);
    float depth = -1;
    for (const float4 ball : balls)
      depth = std::fmax(depth, ball.w - std::hypot(x - ball.x, y - ball.y, z - ball.z));
    for (const float f : {9.0F, 21.0F})
      depth += 0.7F / f * std::sin(f * (x + 0.4F * z)) * std::sin(f * (y - 0.3F * x) + 1) *
               std::sin(f * z + 2);
    voxels.push_back(std::fmin(std::fmax(250 * depth, 0.0F), 14.0F));
  }
  return voxels;
}

void render(const examples::FrameArguments& arguments) {
  const std::vector<float> cloud = make_cloud(arguments.voxels);
  const size_t pixels = static_cast<size_t>(arguments.width) * arguments.height;
  const size_t grid_bytes = cloud.size() * sizeof(float);
  const Buffer<char> pool(2 * grid_bytes + pixels * (2 * sizeof(Path) + sizeof(uchar4)) +
                          size_t{6} * 256);
  auto carve = [next = pool.data()](const char* name, size_t bytes) mutable -> void* {
    dvrprof::tag(name, next, bytes);
    return std::exchange(next, next + (bytes + 255) / 256 * 256);
  };
  auto* const density = static_cast<float*>(carve("density", grid_bytes));
  auto* const light = static_cast<float*>(carve("light", grid_bytes));
  auto* const image = static_cast<uchar4*>(carve("image", pixels * sizeof(uchar4)));
  Queue out{static_cast<Path*>(carve("queue 0", pixels * sizeof(Path))),
            static_cast<unsigned*>(carve("queue size", sizeof(unsigned)))};
  auto* in = static_cast<Path*>(carve("queue 1", pixels * sizeof(Path)));
  check(cudaMemcpy(density, cloud.data(), grid_bytes, cudaMemcpyHostToDevice));

  const int side = arguments.voxels;
  const Frame frame{arguments.width, arguments.height, 2 / static_cast<float>(side),
                    {density, side}, {light, side},    image};
  const auto over = [](size_t threads, const char* pass, unsigned registers) {
    return dvrprof::LaunchConfig{
        static_cast<unsigned>(threads + 127) / 128, 128, 0, nullptr, pass, registers};
  };
  dvrprof::begin_frame(frame.width, frame.height);
  dvrprof::launch(cast_shadows, over(cloud.size() / side, "shadows", bare_registers::cast_shadows),
                  frame.density, light);
  check(cudaMemset(out.size, 0, sizeof(unsigned)));
  dvrprof::launch(generate, over(pixels, "generate", bare_registers::generate), frame, out);
  for (unsigned live = 0;;) {
    check(cudaMemcpy(&live, out.size, sizeof live, cudaMemcpyDeviceToHost));
    if (live == 0) break;
    check(cudaMemset(out.size, 0, sizeof(unsigned)));
    std::swap(in, out.paths);
    dvrprof::launch(advance, over(live, "advance", bare_registers::advance), frame, in,
                    static_cast<int>(live), out);
  }
  std::vector<uchar4> picture(pixels);
  check(cudaMemcpy(picture.data(), image, pixels * sizeof(uchar4), cudaMemcpyDeviceToHost));
  arguments.save(picture.data(), dvrprof::report());
}

}  // namespace wavefront

int main(int argc, char** argv) {
  return examples::run_example(argc, argv, "Profiles a wavefront renderer with ray compaction.",
                               wavefront::render);
}
