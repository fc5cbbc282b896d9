#include <dvrprof/frame.hpp>
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>
#include <dvrprof/model/cache.hpp>
#include <dvrprof/model/gpu_presets.hpp>

#include "benchmarks/speed/workloads.hpp"
#include "datasets/mesh_order.hpp"

namespace speed {
namespace {

__global__ void load_words(Synthetic frame, const unsigned* table) {
  DVRPROF_PIXEL(threadIdx.x, blockIdx.x);
#pragma unroll 1
  for (unsigned step = 0; step < frame.steps; ++step) {
    static_cast<void>(DVRPROF_LOAD(table[frame.word(blockIdx.x * blockDim.x + threadIdx.x, step)]));
  }
}

}  // namespace

Synthetic::Synthetic(Pattern kind, unsigned rows, unsigned length)
    : pattern(kind), blocks(rows), steps(length * (kind == Pattern::streaming ? 128 : 16)) {
  using namespace dvrprof::detail;
  dvrprof::Gpu gpu;
  for (const Preset& preset : gpu_presets()) {
    if (preset.gpu.name == "h100") gpu = preset.gpu;
  }
  const u32 l1_bytes = occupancy(gpu, block_threads / warp_size, 32, 0).l1_bytes;
  const CacheShape l1 = CacheShape::make(1, l1_bytes, gpu.l1_ways, gpu.l1_ways);
  // The table is the only tag, so the model moves it to the same place wherever it lies.
  const u64 begin = 1 << 20;
  const std::vector<AddressRange> ranges = map_addresses({{"table", begin, u64{4} * table_words}});
  const AddressRange& table = *find_range(ranges.data(), static_cast<u32>(ranges.size()), begin);
  for (u32 line = 0, found = 0; found < std::size(hot_lines); ++line) {
    if (l1.set_of(table.sector(begin + (u64{line} << line_shift))) == 0) hot_lines[found++] = line;
  }
}

Workload make_workload(const Synthetic& synthetic) {
  const auto table = std::make_shared<examples::Buffer<unsigned>>(Synthetic::table_words);
  return {Synthetic::block_threads,
          static_cast<int>(synthetic.blocks),
          {{"table", table->data(), table->bytes()}},
          [=](bool /*hooked*/) {
            dvrprof::launch(load_words, synthetic.blocks, Synthetic::block_threads, synthetic,
                            table->data());
            examples::check(cudaDeviceSynchronize());
          }};
}

Workload make_workload(const examples::Command& marcher) {
  using namespace examples;
  datasets::Mesh mesh = load_mesh(marcher);
  datasets::Field field = datasets::point_field(mesh, marcher.field);
  if (marcher.morton_order) datasets::sort_along_morton_curve(mesh, field);
  const Scene scene = make_scene(mesh, field, marcher.look);
  const auto renderer =
      std::make_shared<Renderer>(scene, marcher.march, frame_points(scene.vertices, marcher.view));
  return {marcher.view.width, marcher.view.height, renderer->buffers(),
          [=](bool hooked) { renderer->render(hooked); }};
}

void record(const Workload& workload, const dvrprof::Options& options) {
  static std::vector<examples::NamedBuffer> tagged;
  for (const auto& buffer : std::exchange(tagged, workload.buffers)) dvrprof::untag(buffer.name);
  for (const auto& buffer : tagged) dvrprof::tag(buffer.name, buffer.pointer, buffer.bytes);
  dvrprof::begin_frame(workload.width, workload.height, options);
  workload.render(true);
}

}  // namespace speed
