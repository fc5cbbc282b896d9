// raycast: renders one frame of a regular volume and profiles it.
#include "common/run_frames.hpp"
#include "io/standard_output.hpp"
#include "raycast/caster.hpp"

int main(int argc, char** argv) try {
  using namespace examples;
  CastCommand command;
  if (const auto status = parse_command_line(argc, argv, command)) return *status;
  if (const auto scene = prepare_volume(command, "raycast")) {
    run_frames(command, *make_caster(*scene, frame_volume(command, *scene), command.cast),
               {{"volume", input_name(command)},
                {"schedule", command.cast.regrouping.label()},
                {"step", datasets::spell_number(command.step)}});
  }
  return io::finish_output("raycast", 0);
} catch (const std::exception& error) {
  return examples::refuse("raycast", error);
}
