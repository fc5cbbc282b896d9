// ipsvi: renders one frame of a regular volume with shadows, and profiles it.
#include "common/run_frames.hpp"
#include "io/standard_output.hpp"
#include "ipsvi/sweeper.hpp"

int main(int argc, char** argv) try {
  using namespace examples;
  SweepCommand command;
  if (const auto status = parse_command_line(argc, argv, command)) return *status;
  if (const auto scene = prepare_volume(command, "ipsvi")) {
    run_frames(command, *make_sweeper(*scene, frame_volume(command, *scene), command.sweep),
               {{"volume", input_name(command)},
                {"schedule", command.sweep.schedule},
                {"step", datasets::spell_number(command.step)}});
  }
  return io::finish_output("ipsvi", 0);
} catch (const std::exception& error) {
  return examples::refuse("ipsvi", error);
}
