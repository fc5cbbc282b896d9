#include <CLI/CLI.hpp>

#include "io/arguments.hpp"
#include "pbvr/settings.hpp"

namespace examples {

std::optional<int> parse_command_line(int argc, char** argv, ParticleCommand& command) {
  ParticleSettings& particles = command.particles;
  CLI::App app("Renders a tetrahedral mesh as random particles, and profiles the frame.");
  app.option_defaults()->always_capture_default()->take_last();
  add_mesh_input(app, command);
  app.option_defaults()->group("Particles");
  app.add_option("--subpixels", particles.subpixels, "Along each side of a pixel")
      ->check(io::between(1, 16));
  app.add_option("--repetitions", particles.repetitions, "Sets of particles to average")
      ->check(io::between(1, 10000));
  app.add_option("--key", particles.key, "Of the random numbers");
  app.add_flag("--classic", particles.classic, "Count by a cell's mean value, and reject none");
  add_regrouping_options(app, particles.regrouping);
  return parse_frame_command(app, argc, argv, "minimum, 99th percentile", command);
}

}  // namespace examples
