// `dvrprof view` writes the viewer, one HTML page with the reports in it.
#include "tools/commands/commands.hpp"
#include "tools/views/viewer/page.hpp"

namespace tools {

void add_view(CLI::App& app) {
  static ViewCommand command;
  CLI::App& view = *app.add_subcommand("view", "Write a page for exploring reports offline");
  view.add_option("reports", command.reports, "The reports")->required();
  view.add_option("-o,--output", command.output, "The HTML file to write")->required();
  CLI::Option* const sources =
      view.add_flag("--sources", command.with_sources,
                    "Put the source files, their paths and the hooks' expressions into the page. "
                    "Whoever gets it can then read them");
  add_source_folders(view, command.source_folders);
  view.get_option("-I")->needs(sources);
  CLI::Option* const trace =
      view.add_option("--trace", command.trace,
                      "The first report's trace, for the timelines of its most expensive pixels");
  add_pixels(view, command.pixels, "A further pixel for a timeline; may be repeated");
  view.get_option("--pixel")->needs(trace);
  view.callback([&] {
    tools::view(command);
    say_written(command.output);
  });
}

}  // namespace tools
