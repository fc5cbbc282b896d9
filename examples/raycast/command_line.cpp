#include <CLI/CLI.hpp>

#include "io/arguments.hpp"
#include "raycast/settings.hpp"

namespace examples {

std::optional<int> parse_command_line(int argc, char** argv, CastCommand& command) {
  CLI::App app("Casts rays through a regular volume, and profiles the frame.");
  app.option_defaults()->always_capture_default()->take_last();
  add_volume_input(app, command);
  app.add_option("--termination", command.cast.termination,
                 "Transmittance at which a ray ends; 0 for never")
      ->check(io::between(0, 1));
  app.add_option("--shading", command.cast.shading, "The fraction of light from a headlight")
      ->check(io::between(0, 1));
  add_regrouping_options(app, command.cast.regrouping);
  return parse_frame_command(app, argc, argv, "minimum, maximum", command);
}

}  // namespace examples
