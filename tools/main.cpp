// The dvrprof command. It exits with 0 on success and 2 on bad input.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "support/arguments.hpp"
#include "support/text.hpp"
#include "tools/commands.hpp"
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

void add_import_options(CLI::App& app, tools::ImportSettings& import) {
  using tools::PixelRule;
  static const std::map<std::string, PixelRule> rules = {{"xy", PixelRule::xy},
                                                         {"linear", PixelRule::linear},
                                                         {"tiles", PixelRule::tiles},
                                                         {"none", PixelRule::none}};
  const auto add_extent = [&](const char* name, std::optional<tools::Extent>& extent,
                              const char* help) {
    app.add_option_function<std::string>(
           name,
           [name, &extent](const std::string& text) {
             const auto size = support::parse_size(name, text, 1 << 20);
             extent = {size[0], size[1]};
           },
           help)
        ->type_name("WxH");
  };
  app.option_defaults()->group("Accel-Sim and NVBit traces");
  app.add_option_function<std::string>(
         "--pixels", [&](const std::string& name) { import.pixels = rules.at(name); },
         "How a thread finds its pixel [xy for a 2D launch, else linear]")
      ->check(CLI::IsMember(rules));
  add_extent("--size", import.size, "The frame [just enough for all threads]");
  add_extent("--tile", import.tile, "The pixels of one block; implies --pixels tiles");
  app.add_option("--kernel", import.kernel, "Read only launches whose name holds this text");
  app.add_option_function<std::vector<std::string>>(
         "--tag",
         [&](const std::vector<std::string>& tags) {
           for (const std::string& tag : tags) import.tags.push_back(tools::parse_named_range(tag));
         },
         "Name a range, as in volume=0x7f1200c00000:64M; may be repeated")
      ->type_name("NAME=ADDRESS:BYTES")
      ->allow_extra_args(false);
}

void add_simulate(CLI::App& app, tools::SimulateCommand& command) {
  using support::add_optional;
  using support::between;
  CLI::App& simulate =
      *app.add_subcommand("simulate", "Replay a trace of dvrprof, Accel-Sim or NVBit");
  simulate
      .add_option("trace", command.trace,
                  "A trace, a kernelslist.g or its folder; may be .gz or .xz")
      ->required();
  simulate.add_option("-o,--output", command.output, "The report to write")->required();
  simulate.add_option("--save-trace", command.saved_trace,
                      "Also write the trace in dvrprof's format");
  simulate.add_option("--label", command.labels, "Add a label to the report; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  simulate.add_option("--threads", command.threads, "Host threads [one for each core]")
      ->check(between(0, 1024));
  simulate.option_defaults()->group("Model (by default, as the trace was captured)");
  simulate.add_option("--gpu", command.gpu, "A preset or a JSON file; see dvrprof gpus");
  add_optional(simulate, "--registers", command.registers_per_thread, "For each thread")
      ->check(between(1, 255));
  add_optional(simulate, "--shared-bytes", command.shared_bytes, "For each block")
      ->check(between(0, 228 * 1024));
  add_optional(simulate, "--drift", command.drift, "How much slower a block may run")
      ->check(between(0, 10));
  add_optional(simulate, "--warp-drift", command.warp_drift,
               "How much slower than its block a warp may run")
      ->check(between(0, 10));
  add_optional(simulate, "--seed", command.seed, "Seed of the drift");
  add_import_options(simulate, command.import);
  simulate.callback([&] {
    std::fputs(tools::simulate(command).c_str(), stdout);
    std::fprintf(stderr, "wrote %s\n", support::printable(command.output).c_str());
  });
}

void add_compare(CLI::App& app, tools::CompareCommand& command) {
  CLI::App& compare =
      *app.add_subcommand("compare", "Set a report beside Nsight Compute's counters");
  compare.add_option("report", command.report, "The report")->required();
  compare.add_option("--ncu", command.ncu, "What ncu --csv printed for the kernel without hooks")
      ->required();
  compare.add_option("--kernel", command.kernel, "Use only launches whose name holds this text");
  compare.footer(
      "To collect the counters:\n  ncu --csv --page raw --print-units base --section LaunchStats "
      "\\\n"
      "      --metrics $(dvrprof metrics) --kernel-name regex:NAME --log-file FILE.csv PROGRAM");
  compare.callback([&] { std::fputs(tools::compare_with_ncu(command).c_str(), stdout); });
}

void add_lists(CLI::App& app) {
  app.add_subcommand("gpus", "List the GPU presets")->callback([] {
    std::fputs(tools::list_gpus().c_str(), stdout);
  });
  app.add_subcommand("metrics", "Print the Nsight Compute metrics that compare uses")->callback([] {
    std::puts(tools::ncu_metrics().c_str());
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
  tools::SimulateCommand simulate;
  add_simulate(app, simulate);
  tools::CompareCommand compare;
  add_compare(app, compare);
  add_lists(app);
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
