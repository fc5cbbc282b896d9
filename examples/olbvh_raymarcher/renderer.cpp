#include "olbvh_raymarcher/renderer.hpp"

#include <algorithm>
#include <dvrprof/launch.hpp>

namespace examples {
namespace {

constexpr unsigned block_threads = 128;

unsigned blocks_for(std::size_t pixels) {
  return static_cast<unsigned>((pixels + block_threads - 1) / block_threads);
}

std::array<double, 2> default_range(std::vector<double> values) {
  values.erase(
      std::remove_if(values.begin(), values.end(), [](double v) { return !std::isfinite(v); }),
      values.end());
  if (values.empty())
    throw std::runtime_error("the field has no finite value; choose another with --field");
  std::sort(values.begin(), values.end());
  const double least = values.front();
  const double most = values.back();
  if (least == most) return {least - std::abs(least) - 1, most + std::abs(most) + 1};
  const double percentile = values[(values.size() - 1) * 99 / 100];
  return {least, percentile > least ? percentile : most};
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

Scene make_scene(const Mesh& mesh, const Field& field, const Look& look) {
  const Bounds box = bounds_of(mesh.points);
  const double diagonal =
      std::hypot(box.high[0] - box.low[0], box.high[1] - box.low[1], box.high[2] - box.low[2]);
  const double edge = mean_edge_length(mesh);
  if (!std::isnormal(edge) || !std::isfinite(diagonal))
    throw std::runtime_error("the mesh has no usable extent");
  const double scale = std::ldexp(1.0, -std::ilogb(diagonal));

  Scene scene{
      {}, {}, {}, default_transfer_function(look.opacity), static_cast<float>(edge * scale)};
  for (const Point& point : mesh.points) {
    const auto centred = [&](int axis) {
      return static_cast<float>((point[axis] - (box.low[axis] + box.high[axis]) / 2) * scale);
    };
    scene.vertices.push_back({centred(0), centred(1), centred(2)});
  }
  for (const Tetrahedron& t : mesh.tetrahedra) scene.tetrahedra.push_back({t[0], t[1], t[2], t[3]});
  const auto [low, high] = look.range ? *look.range : default_range(field.values);
  if (low == high) throw std::runtime_error("the two ends of --range must differ");
  for (const double value : field.values)
    scene.scalars.push_back(static_cast<float>((value - low) / (high - low)));
  return scene;
}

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
  const MarchKernel kernel =
      (hooked ? hooked_march_kernel : bare_march_kernel)(padded_vertices_.size() != 0);
  if (job_.tile_width == 0) {
    dvrprof::launch(kernel, blocks_for(image_.size()), block_threads, job_);
  } else {
    const int across = (job_.camera.width + job_.tile_width - 1) / job_.tile_width;
    const int down = (job_.camera.height + job_.tile_height - 1) / job_.tile_height;
    dvrprof::launch(kernel, across * down, job_.tile_width * job_.tile_height, job_);
  }
  check(cudaDeviceSynchronize());
}

std::vector<Renderer::NamedBuffer> Renderer::buffers() const {
  const auto named = [](const char* name, const auto& buffer) {
    return NamedBuffer{name, buffer.data(), buffer.bytes()};
  };
  std::vector<NamedBuffer> all = {named("children offsets (CO)", tree_.children_offsets),
                                  named("primitive offsets (PO)", tree_.primitive_offsets),
                                  named("primitive indices (P)", tree_.primitive_indices),
                                  named("tetrahedra", tetrahedra_),
                                  padded_vertices_.size() != 0 ? named("vertices", padded_vertices_)
                                                               : named("vertices", vertices_),
                                  named("node aabbs", tree_.node_boxes),
                                  named("boundary flags", tree_.boundary_flags),
                                  named("scalars", scalars_),
                                  named("transfer function", transfer_function_),
                                  named("level nodes (NO)", tree_.level_nodes),
                                  named("rays", rays_),
                                  named("ray intervals", intervals_),
                                  named("samples per pixel", samples_),
                                  named("image", image_)};
  all.erase(std::remove_if(all.begin(), all.end(),
                           [](const NamedBuffer& buffer) { return buffer.bytes == 0; }),
            all.end());
  return all;
}

}  // namespace examples
