#include "olbvh_raymarcher/renderer.hpp"

#include <algorithm>
#include <dvrprof/launch.hpp>
#include <iterator>

#include "common/bare_registers.hpp"

namespace examples {
namespace {

constexpr unsigned block_threads = 128;

unsigned blocks_for(std::size_t pixels) {
  return static_cast<unsigned>((pixels + block_threads - 1) / block_threads);
}

Buffer<float4> padded(const std::vector<float3>& vertices) {
  std::vector<float4> wide;
  for (const float3 vertex : vertices) wide.push_back({vertex.x, vertex.y, vertex.z, 0});
  return Buffer<float4>(wide);
}

Olbvh build_tree(const Scene& scene, const Buffer<float3>& vertices,
                 const Buffer<uint4>& tetrahedra, const MarchSettings& settings) {
  const Grid grid = grid_around(scene.vertices);
  if (settings.depth) return build_olbvh(vertices, tetrahedra, grid, *settings.depth);
  const int depth = std::max(natural_depth(vertices, tetrahedra, grid) - settings.alpha, 0);
  // Real meshes need under 20 entries a tetrahedron. One stray point can make it a billion in all.
  return build_olbvh(vertices, tetrahedra, grid, depth, (1U << 26) + 64 * tetrahedra.size());
}

}  // namespace

Renderer::Renderer(const Scene& scene, const MarchSettings& settings, const Camera& camera)
    : vertices_(scene.vertices),
      padded_vertices_(settings.pad_vertices ? padded(scene.vertices) : Buffer<float4>()),
      tetrahedra_(scene.tetrahedra),
      scalars_(scene.scalars),
      transfer_function_(scene.transfer_function),
      tree_(build_tree(scene, vertices_, tetrahedra_, settings)),
      image_(static_cast<std::size_t>(camera.width) * camera.height),
      samples_(image_.size()),
      rays_(settings.inline_rays ? Buffer<Ray>() : Buffer<Ray>(image_.size())),
      intervals_(settings.inline_rays ? Buffer<float2>() : Buffer<float2>(image_.size())),
      job_{{vertices_.data(), padded_vertices_.data(), tetrahedra_.data(), scalars_.data(),
            tree_.level_nodes.data(), tree_.children_offsets.data(), tree_.primitive_offsets.data(),
            tree_.primitive_indices.data(), tree_.node_boxes.data(), tree_.boundary_flags.data(),
            tree_.grid, tree_.depth},
           transfer_function_.data(),
           static_cast<int>(transfer_function_.size()),
           static_cast<float>(settings.step),
           static_cast<float>(settings.step) * scene.reference_length,
           static_cast<float>(settings.termination),
           settings.skip_empty_space,
           static_cast<float>(settings.adaptive),
           settings.tile_width,
           settings.tile_height,
           camera,
           rays_.data(),
           intervals_.data(),
           image_.data(),
           samples_.data()} {
  // The kernel counts steps in a float, which would stop advancing at 2^24.
  if (length(tree_.grid.box.high - tree_.grid.box.low) / job_.step > 1e6F) {
    throw std::runtime_error("a ray could take over a million steps; raise --step");
  }
  if (!settings.inline_rays)
    dvrprof::launch(ray_kernel(), blocks_for(rays_.size()), block_threads, job_);
  check(cudaDeviceSynchronize());
}

void Renderer::render(bool hooked) const {
  const bool pads = padded_vertices_.size() != 0;
  dvrprof::LaunchConfig config{blocks_for(image_.size()), block_threads};
  if (job_.tile_width != 0) {
    const int across = (job_.camera.width + job_.tile_width - 1) / job_.tile_width;
    const int down = (job_.camera.height + job_.tile_height - 1) / job_.tile_height;
    config = {static_cast<unsigned>(across * down),
              static_cast<unsigned>(job_.tile_width * job_.tile_height)};
  }
  // This program holds the kernel without hooks too, so a GPU can be asked for its registers.
  const unsigned registers = dvrprof::registers_of(bare_march_kernel(pads));
  config.registers_per_thread = registers != 0 ? registers : bare_registers::march;
  dvrprof::launch((hooked ? hooked_march_kernel : bare_march_kernel)(pads), config, job_);
  check(cudaDeviceSynchronize());
}

std::vector<NamedBuffer> Renderer::buffers() const {
  const std::vector<NamedBuffer> all = {tree_.children_offsets.named("children offsets (CO)"),
                                        tree_.primitive_offsets.named("primitive offsets (PO)"),
                                        tree_.primitive_indices.named("primitive indices (P)"),
                                        tetrahedra_.named("tetrahedra"),
                                        padded_vertices_.size() != 0
                                            ? padded_vertices_.named("vertices")
                                            : vertices_.named("vertices"),
                                        tree_.node_boxes.named("node aabbs"),
                                        tree_.boundary_flags.named("boundary flags"),
                                        scalars_.named("scalars"),
                                        transfer_function_.named("transfer function"),
                                        tree_.level_nodes.named("level nodes (NO)"),
                                        rays_.named("rays"),
                                        intervals_.named("ray intervals"),
                                        samples_.named("samples per pixel"),
                                        image_.named("image")};
  std::vector<NamedBuffer> used;
  std::copy_if(all.begin(), all.end(), std::back_inserter(used),
               [](const NamedBuffer& buffer) { return buffer.bytes != 0; });
  return used;
}

}  // namespace examples
