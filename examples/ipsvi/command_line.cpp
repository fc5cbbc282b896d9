#include <CLI/CLI.hpp>

#include "io/arguments.hpp"
#include "ipsvi/settings.hpp"

namespace examples {

std::optional<int> parse_command_line(int argc, char** argv, SweepCommand& command) {
  SweepSettings& sweep = command.sweep;
  command.view.field_of_view = 0;
  CLI::App app(
      "Renders a regular volume with shadows, by a sweep over the image, and profiles it.");
  app.option_defaults()->always_capture_default()->take_last();
  add_volume_input(app, command);
  app.add_option_function<datasets::Point>(
         "--light", [&](const datasets::Point& light) { sweep.light = light; },
         "Where it travels: right, down, and away from the eye [0.5 0.6 0.7]")
      ->check(io::between(-1e6, 1e6).description(""));
  app.add_option("--ambient", sweep.ambient, "The fraction of light that reaches shadows")
      ->check(io::between(0, 1));
  app.option_defaults()->group("Scheduling");
  app.add_option("--schedule", sweep.schedule,
                 "A thread or a block for each ray of a line, or one launch for a moving front")
      ->check(CLI::IsMember({"plain", "split", "front"}));
  app.add_option("--blocks", sweep.blocks, "Of the scheduler; 0 for all that are resident")
      ->check(io::between(0, 1e6));
  return parse_frame_command(app, argc, argv, "minimum, maximum", command);
}

}  // namespace examples
