// `dvrprof simulate` replays a saved or foreign trace into a report.
#include "tools/readers/simulate.hpp"

#include "io/arguments.hpp"
#include "tools/commands/commands.hpp"

namespace tools {
void add_launch_options(CLI::App& app, ImportSettings& import) {
  static const std::map<std::string, PixelRule> rules = {{"xy", PixelRule::xy},
                                                         {"linear", PixelRule::linear},
                                                         {"tiles", PixelRule::tiles},
                                                         {"none", PixelRule::none}};
  const auto add_extent = [&](const char* name, std::optional<Extent>& extent, const char* help) {
    io::add_size(app, name, 1 << 20, help,
                 [&extent](unsigned width, unsigned height) { extent = {width, height}; });
  };
  app.add_option_function<std::string>(
         "--pixels", [&](const std::string& name) { import.pixels = rules.at(name); },
         "How a thread finds its pixel [xy for a 2D launch, else linear]")
      ->check(CLI::IsMember(rules));
  add_extent("--size", import.size, "The frame [just enough for all threads]");
  add_extent("--tile", import.tile, "The pixels of one block; implies --pixels tiles");
  app.add_option("--kernel", import.kernel, "Take only launches whose name holds this text");
}

void add_report_options(CLI::App& app, std::string& saved_trace, std::vector<std::string>& labels,
                        std::uint32_t& threads) {
  app.add_option("--save-trace", saved_trace, "Also write the trace in dvrprof's format");
  app.add_option("--label", labels, "Add a label to the report; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_option("--threads", threads, "Host threads [one for each core]")
      ->check(io::between(0, 1024));
}

void add_import_options(CLI::App& app, ImportSettings& import) {
  app.option_defaults()->group("Accel-Sim and NVBit traces");
  add_launch_options(app, import);
  app.add_option_function<std::vector<std::string>>(
         "--tag",
         [&](const std::vector<std::string>& tags) {
           for (const std::string& tag : tags) import.tags.push_back(parse_named_range(tag));
         },
         "Name a range, as in volume=0x7f1200c00000:64M; may be repeated")
      ->type_name("NAME=ADDRESS:BYTES")
      ->allow_extra_args(false);
}

void add_simulate(CLI::App& app) {
  static SimulateCommand command;
  using io::add_optional;
  using io::between;
  CLI::App& simulate =
      *app.add_subcommand("simulate", "Replay a trace of dvrprof, Accel-Sim or NVBit");
  simulate
      .add_option("trace", command.trace,
                  "A trace, a kernelslist.g or its folder; may be .gz or .xz")
      ->required();
  simulate.add_option("-o,--output", command.output, "The report to write")->required();
  add_report_options(simulate, command.saved_trace, command.labels, command.threads);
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
    tools::simulate(command);
    say_written(command.output);
  });
}

}  // namespace tools
