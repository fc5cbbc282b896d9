// dvrprof view
#include "tools/commands/commands.hpp"
#include "tools/viewer/page.hpp"

namespace tools {

void add_view(CLI::App& app) {
  static Files files;
  CLI::App& command = *app.add_subcommand("view", "Write a page for exploring reports offline");
  command.add_option("reports", files.reports, "The reports")->required();
  command.add_option("-o,--output", files.output, "The HTML file to write")->required();
  command.callback([&] {
    view(files.reports, files.output);
    say_written(files.output);
  });
}

}  // namespace tools
