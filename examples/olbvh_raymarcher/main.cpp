// olbvh_raymarcher: renders one frame and profiles it.
#include <cstdio>

#include "common/run_frames.hpp"
#include "datasets/mesh_order.hpp"
#include "io/standard_output.hpp"
#include "olbvh_raymarcher/renderer.hpp"

namespace examples {
namespace {

std::map<std::string, std::string> march_labels(const Command& command,
                                                const datasets::Field& field, const Olbvh& tree) {
  const MarchSettings& march = command.march;
  std::map<std::string, std::string> labels = {{"mesh", input_name(command)},
                                               {"field", field.name},
                                               {"depth", std::to_string(tree.depth)},
                                               {"step", datasets::spell_number(march.step)}};
  if (!march.depth) labels["alpha"] = std::to_string(march.alpha);
  if (march.tile_width != 0)
    labels["tile"] = std::to_string(march.tile_width) + 'x' + std::to_string(march.tile_height);
  if (command.morton_order) labels["order"] = "morton";
  if (march.pad_vertices) labels["vertices"] = "padded";
  if (march.inline_rays) labels["rays"] = "inline";
  if (march.adaptive != 0) labels["adaptive"] = datasets::spell_number(march.adaptive);
  return labels;
}

void run_marcher(const Command& command) {
  datasets::Mesh mesh = load_mesh(command);
  if (command.info) {
    std::puts(describe_as_json(mesh).c_str());
    return;
  }
  datasets::Field field = datasets::point_field(mesh, command.field);
  warn_of_gaps(used_values(mesh, field), "point");
  if (command.morton_order) datasets::sort_along_morton_curve(mesh, field);
  const Scene scene = make_scene(mesh, field, command.look);
  prepare_to_render(command, "olbvh_raymarcher");

  Stopwatch watch;
  const Renderer renderer(scene, command.march, frame_points(scene.vertices, command.view));
  std::printf("%zu tetrahedra; OLBVH of depth %d, %zu nodes, %zu entries in P\n",
              mesh.tetrahedra.size(), renderer.tree().depth, renderer.tree().node_boxes.size(),
              renderer.tree().primitive_indices.size());
  watch.lap("build");

  run_frames(command,
             {renderer.buffers(), march_labels(command, field, renderer.tree()),
              [&](bool hooked) { renderer.render(hooked); }, [&] { return renderer.image(); }});
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) try {
  examples::Command command;
  if (const auto status = examples::parse_command_line(argc, argv, command)) return *status;
  examples::run_marcher(command);
  return io::finish_output("olbvh_raymarcher", 0);
} catch (const std::exception& error) {
  return examples::refuse("olbvh_raymarcher", error);
}
