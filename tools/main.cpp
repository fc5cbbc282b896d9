// The dvrprof command. It exits with 0 on success and 2 on bad input.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "support/text.hpp"
#include "tools/plot.hpp"

namespace {

void add_plot(CLI::App& app, tools::PlotCommand& command) {
  CLI::App& plot = *app.add_subcommand("plot", "Draw the maps of reports on one sheet");
  plot.add_option("reports", command.reports, "Reports, drawn one below the other")->required();
  plot.add_option("-o,--output", command.output, "The PNG file to write")->required();
  plot.add_option("--image", command.images,
                  "A report's rendered frame as PNG; once for each report")
      ->allow_extra_args(false);
  plot.add_option("--allocation", command.style.allocations,
                  "Draw this allocation; may be repeated [all with loads]")
      ->allow_extra_args(false);
  plot.add_option_function<std::string>(
          "--colormap",
          [&](const std::string& name) {
            command.style.colours =
                name == "afmhot" ? tools::ColourMap::afmhot() : tools::ColourMap::uniform();
          },
          "The perceptually uniform map, or the paper's [uniform]")
      ->check(CLI::IsMember({"uniform", "afmhot"}));
  plot.add_option("--columns", command.style.columns, "Maps in a row [6]")
      ->check(CLI::Range(1, 64));
  plot.add_option("--panel-size", command.style.panel_size,
                  "A map's longer side in pixels [near the frame's]")
      ->check(CLI::Range(64, 8192));
  plot.callback([&] {
    tools::plot(command);
    std::fprintf(stderr, "wrote %s\n", support::printable(command.output).c_str());
  });
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Shows where in the image a volume renderer wastes memory traffic and lanes.",
               "dvrprof");
  app.set_version_flag("--version", "dvrprof " DVRPROF_VERSION);
  app.require_subcommand(1);
  tools::PlotCommand plot;
  add_plot(app, plot);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
} catch (const std::exception& error) {
  const std::string message = support::printable(error.what());
  std::fprintf(stderr, "%s%s\n",
               message.rfind("dvrprof: ", 0) == 0 ? "" : "dvrprof: ", message.c_str());
  return 2;
}
