// `dvrprof try` runs a program's frame with changes that need no edit, and ranks them.
#include "tools/commands/commands.hpp"
#include "tools/launch/run.hpp"

namespace tools {

void add_try(CLI::App& app) {
  static RunCommand command;
  command.output.clear();
  command.tries = true;
  CLI::App& sub = *app.add_subcommand(
      "try", "Run a program's frame with changes that need no edit, and rank them");
  sub.add_option("-o,--output", command.output, "Also write the results as JSON");
  add_program_options(sub, command);
  sub.remove_option(sub.get_option("--save-trace"));
  sub.footer(
      "On a GPU the times are measured. With none they are modelled, from the emulator. The "
      "program\n"
      "runs once, and sees each launch's effect once. The results go to standard error.");
  sub.callback([&] { finish_run(try_program(command)); });
}

}  // namespace tools
