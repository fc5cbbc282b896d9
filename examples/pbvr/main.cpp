// pbvr: renders one frame of a tetrahedral mesh as particles, and profiles it.
#include <cstdio>

#include "common/run_frames.hpp"
#include "io/standard_output.hpp"
#include "pbvr/projector.hpp"

namespace examples {
namespace {

/// The lowest values are mostly a free stream, or air, and must not hide the rest.
std::vector<TransferStop> flow_stops() {
  return {{0, {0.20, 0.35, 0.90, 0}},       {0.1, {0.20, 0.40, 0.95, 0.03}},
          {0.3, {0.10, 0.72, 0.85, 0.05}},  {0.5, {0.45, 0.88, 0.35, 0.20}},
          {0.75, {1.00, 0.82, 0.15, 0.40}}, {1, {0.95, 0.18, 0.10, 0.70}}};
}

void run_projector(const ParticleCommand& command) {
  const datasets::Mesh mesh = load_mesh(command);
  if (command.info) {
    std::puts(describe_as_json(mesh).c_str());
    return;
  }
  const datasets::Field field = datasets::point_field(mesh, command.field);
  warn_of_gaps(used_values(mesh, field), "point");
  Look look = command.look;
  if (look.stops.empty()) look.stops = flow_stops();
  Scene scene = make_scene(mesh, field, look);
  // Not the mean edge: the many tiny cells of an uneven mesh would make its large ones opaque.
  Box box{scene.vertices.at(0), scene.vertices.at(0)};
  for (const float3 vertex : scene.vertices)
    box = {lower(box.low, vertex), upper(box.high, vertex)};
  scene.reference_length = length(box.high - box.low) / 100;
  prepare_to_render(command, "pbvr");
  run_frames(command,
             *make_projector(scene, frame_points(scene.vertices, command.view), command.particles),
             {{"mesh", input_name(command)},
              {"field", field.name},
              {"schedule", command.particles.regrouping.label()}});
}

}  // namespace
}  // namespace examples

int main(int argc, char** argv) try {
  examples::ParticleCommand command;
  if (const auto status = examples::parse_command_line(argc, argv, command)) return *status;
  examples::run_projector(command);
  return io::finish_output("pbvr", 0);
} catch (const std::exception& error) {
  return examples::refuse("pbvr", error);
}
