#include <CLI/CLI.hpp>

#include "raycast/settings.hpp"
#include "support/arguments.hpp"

namespace examples {

std::optional<int> parse_command_line(int argc, char** argv, CastCommand& command) {
  CLI::App app("Casts rays through a regular volume, and profiles the frame.");
  app.option_defaults()->always_capture_default()->take_last();
  app.add_option("volume", command.volume, "NRRD, MetaImage, VTK or raw [generated shells]")
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  app.add_option("--field", command.field, "The array of a VTK file to render [the first]");
  app.add_option("--out", command.out, "The folder for report.json and image.png");
  app.add_flag("--info", command.info, "Describe the volume as JSON, and stop");
  app.option_defaults()->group("Casting");
  app.add_option("--schedule", command.schedule, "plain: a thread for each pixel")
      ->check(CLI::IsMember({"plain"}));
  app.add_option("--step", command.step, "Sample distance in voxels")
      ->check(support::between(0.01, 100));
  app.add_option("--termination", command.termination,
                 "Transmittance at which a ray ends; 0 for never")
      ->check(support::between(0, 1));
  return parse_frame_command(app, argc, argv, "minimum, maximum", command);
}

}  // namespace examples
