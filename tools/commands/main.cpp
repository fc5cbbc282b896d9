// The dvrprof command. It exits with 0 on success, 1 for a regression and 2 on bad input.
#include "io/arguments.hpp"
#include "io/standard_output.hpp"
#include "tools/commands/commands.hpp"

namespace {

int run_command(int argc, char** argv) try {
  CLI::App app("Shows where in the image a volume renderer loses time, and what to change.",
               "dvrprof");
  app.set_version_flag("--version", "dvrprof " DVRPROF_VERSION);
  app.require_subcommand(1);
  tools::add_run(app);
  tools::add_try(app);
  tools::add_summary(app);
  tools::add_view(app);
  tools::add_plot(app);
  tools::add_annotate(app);
  tools::add_inspect(app);
  tools::add_simulate(app);
  tools::add_compare(app);
  tools::add_check(app);
  tools::add_merge(app);
  tools::add_emulate(app);
  tools::add_gpus(app);
  tools::add_metrics(app);
  tools::add_schema(app);
  return io::parse_arguments(app, argc, argv).value_or(0);
} catch (const tools::ExitStatus& exit) {
  return exit.status;
} catch (const std::exception& error) {
  tools::say_error(error.what());
  return 2;
}

}  // namespace

int main(int argc, char** argv) { return io::finish_output("dvrprof", run_command(argc, argv)); }
