// The dvrprof command. It exits with 0 on success, 1 for a regression and 2 on bad input.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "support/arguments.hpp"
#include "support/text.hpp"
#include "tools/commands.hpp"
#include "tools/emulator/emulate.hpp"
#include "tools/pictures/plot.hpp"
#include "tools/reports/changes.hpp"
#include "tools/reports/explain.hpp"
#include "tools/reports/merge.hpp"
#include "tools/view.hpp"

namespace {

void say_written(const std::string& path) {
  std::fprintf(stderr, "wrote %s\n", support::printable(path).c_str());
}

void add_plot(CLI::App& app, tools::PlotCommand& command) {
  tools::PlotStyle& style = command.style;
  CLI::App& plot = *app.add_subcommand("plot", "Draw the maps of reports, as a sheet or a grid");
  plot.add_option("reports", command.reports, "The reports")->required();
  plot.add_option("-o,--output", command.output, "The PNG file to write")->required();
  plot.add_option("--image", command.images,
                  "A rendered frame as PNG; once for each report [the report's own]")
      ->allow_extra_args(false);
  plot.add_option_function<std::string>(
          "--colormap",
          [&](const std::string& name) {
            style.colours =
                name == "afmhot" ? tools::ColourMap::afmhot() : tools::ColourMap::uniform();
          },
          "The perceptually uniform map, or the paper's [uniform]")
      ->check(CLI::IsMember({"uniform", "afmhot"}));
  plot.add_option("--panel-size", style.panel_size, "A map's longer side in pixels")
      ->check(CLI::Range(64, 8192));

  CLI::Option* const loops = plot.add_flag(
      "--loops", style.loops, "Draw the charts of each DVRPROF_LOOP, with a curve for each report");

  plot.option_defaults()->group("A sheet, with a section for each report (the default)");
  CLI::Option* const of_sheet[] = {
      plot.add_option("--allocation", style.allocations,
                      "Draw this allocation; may be repeated [all with loads]")
          ->allow_extra_args(false),
      plot.add_option("--columns", style.columns, "Maps in a row [6]")->check(CLI::Range(1, 64))};

  plot.option_defaults()->group("A grid, with a column for each report");
  std::string ids = "image";
  for (const tools::MetricKind& kind : tools::metric_kinds()) ids.append(", ").append(kind.id);
  for (CLI::Option* const option :
       {plot.add_option("--map", style.maps, "Add a row: " + ids)
            ->type_name("METRIC[:NAME]")
            ->allow_extra_args(false),
        plot.add_flag("--difference", style.difference, "Draw the change from the first report"),
        plot.add_flag("--fit", style.fit, "Narrow the scales of rates to the data"),
        plot.add_flag("--log", style.logarithmic, "Draw counts on a logarithmic scale")}) {
    for (CLI::Option* const other : of_sheet) option->excludes(other);
    option->excludes(loops);
  }
  for (CLI::Option* const other : of_sheet) loops->excludes(other);
  plot.callback([&] {
    tools::plot(command);
    say_written(command.output);
  });
}

/// The arguments of the subcommands that take little but reports.
struct Files {
  std::vector<std::string> reports;
  std::string output;
};

void add_view(CLI::App& app, Files& files) {
  CLI::App& view = *app.add_subcommand("view", "Write a page for exploring reports offline");
  view.add_option("reports", files.reports, "The reports")->required();
  view.add_option("-o,--output", files.output, "The HTML file to write")->required();
  view.callback([&] {
    tools::view(files.reports, files.output);
    say_written(files.output);
  });
}

void add_summary(CLI::App& app, Files& files) {
  CLI::App& summary = *app.add_subcommand("summary", "Print a report's tables and findings");
  summary.add_option("reports", files.reports, "The reports")->required();
  summary.callback([&] {
    for (const std::string& path : files.reports) {
      const std::string text = tools::explain(tools::load_report(path));
      if (files.reports.size() > 1) std::printf("\n== %s\n", support::printable(path).c_str());
      std::fputs(text.c_str(), stdout);
    }
  });
}

void add_merge(CLI::App& app, Files& files) {
  const auto run = [&] {
    tools::check_output(files.output, files.reports);
    tools::NamedReport sum{files.reports[0], tools::load_report(files.reports[0])};
    for (auto path = files.reports.begin() + 1; path != files.reports.end(); ++path)
      tools::add_report(sum, {*path, tools::load_report(*path)});
    tools::save_report(sum.report, files.output);
    say_written(files.output);
  };
  CLI::App& merge = *app.add_subcommand("merge", "Add up the reports of several ranks or frames");
  merge.add_option("reports", files.reports, "The reports")->required();
  CLI::App& convert = *app.add_subcommand("convert", "Compress a report, or export it for NumPy");
  convert.add_option("report", files.reports, "The report")->required()->expected(1);
  for (CLI::App* const command : {&merge, &convert}) {
    command->add_option("-o,--output", files.output, "A .json, .json.gz or .npz file")->required();
    command->callback(run);
  }
}

struct CheckCommand {
  std::string report, baseline;
  tools::Thresholds thresholds;
  bool regressed = false;
};

void add_check(CLI::App& app, CheckCommand& command) {
  CLI::App& check = *app.add_subcommand("check", "Exit with 1 if a report has regressed");
  check.add_option("report", command.report, "The new report")->required();
  check.add_option("--baseline", command.baseline, "The old report")->required();
  tools::Thresholds& limits = command.thresholds;
  check.option_defaults()->always_capture_default();
  check.add_option("--percent", limits.percent, "By how much requests or sectors may grow")
      ->check(support::between(0, 1e6));
  check.add_option("--points", limits.points, "By how much a hit rate may fall")
      ->check(support::between(0, 100));
  check
      .add_option("--least-share", limits.least_share,
                  "Ignore an allocation's change below this percentage of the frame")
      ->check(support::between(0, 100));
  check.callback([&] {
    const auto reports = tools::load_reports({command.baseline, command.report});
    const auto regressions = tools::find_regressions(reports[0], reports[1], limits);
    for (const std::string& line : regressions) std::printf("Regression in %s\n", line.c_str());
    if (regressions.empty()) std::puts("No regression.");
    command.regressed = !regressions.empty();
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
    say_written(command.output);
  });
}

void add_compare(CLI::App& app, tools::CompareCommand& command) {
  CLI::App& compare = *app.add_subcommand(
      "compare",
      "Print what changed between two reports, or set one beside Nsight Compute's counters");
  compare.add_option("report", command.report, "The report, or the earlier of two")->required();
  CLI::Option* const later = compare.add_option("later", command.later, "The later report");
  CLI::Option* const ncu =
      compare
          .add_option("--ncu", command.ncu, "What ncu --csv printed for the kernel without hooks")
          ->excludes(later);
  compare.add_option("--kernel", command.kernel, "Use only launches whose name holds this text")
      ->needs(ncu);
  compare.footer(
      "To collect the counters:\n  ncu --csv --page raw --print-units base --section LaunchStats "
      "\\\n"
      "      --metrics $(dvrprof metrics) --kernel-name regex:NAME --log-file FILE.csv PROGRAM");
  compare.callback([&] {
    if (!command.ncu.empty()) {
      std::fputs(tools::compare_with_ncu(command).c_str(), stdout);
      return;
    }
    if (command.later.empty()) throw std::runtime_error("compare needs a second report, or --ncu");
    const auto reports = tools::load_reports({command.report, command.later});
    std::fputs(tools::describe_changes(reports[0], reports[1]).c_str(), stdout);
  });
}

void add_emulate(CLI::App& app, tools::EmulateCommand& command) {
  CLI::App& emulate = *app.add_subcommand("emulate", "Run a CUDA program on the CPU, with no GPU");
  emulate.add_option("program", command.program, "After --: the program and its arguments")
      ->required();
  emulate.positionals_at_end();
  const auto add_number = [&](const char* flag, const char* name, std::uint64_t least,
                              std::uint64_t most, const char* help) {
    const auto keep = [&command, name](std::uint64_t number) {
      command.options[name] = std::to_string(number);
    };
    emulate.add_option_function<std::uint64_t>(flag, keep, help)
        ->type_name("N")
        ->check(CLI::Range(least, most).description(""));
  };
  add_number("--seed", "SEED", 0, 1ULL << 62, "The order in which warps interleave [0]");
  add_number("--sms", "SMS", 1, 1024, "Multiprocessors, each like an H100's [4]");
  add_number("--memory", "MEMORY", 1, 1 << 18, "Device memory in MiB [4096]");
  add_number("--watchdog", "WATCHDOG", 0, 1 << 20,
             "Seconds without progress that count as a deadlock; 0 for never [20]");
  add_number("--latency", "LATENCY", 0, 1 << 20,
             "Milliseconds by which an idle device delays work that nobody waits for [5]");
  emulate.add_flag_callback(
      "--display", [&] { command.options["DISPLAY"] = "1"; },
      "Claim to limit a kernel's time, as a GPU with a display does");
  emulate.add_flag_callback(
      "--stats", [&] { command.options["STATS"] = "1"; }, "Print counts for each kernel at exit");
  emulate
      .add_option_function<std::string>(
          "--trace", [&](const std::string& path) { command.options["TRACE"] = path; },
          "List every access to global memory, as text; %p becomes the process id")
      ->type_name("FILE");
  emulate.footer(
      "Build the program with nvcc -cudart shared. The exit status is the program's, or 70 for a\n"
      "fault or deadlock, or 71 for something that the emulator lacks.");
  emulate.callback([&] { tools::emulate(command); });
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
  Files files;
  add_summary(app, files);
  add_view(app, files);
  tools::PlotCommand plot;
  add_plot(app, plot);
  tools::SimulateCommand simulate;
  add_simulate(app, simulate);
  tools::CompareCommand compare;
  add_compare(app, compare);
  CheckCommand check;
  add_check(app, check);
  add_merge(app, files);
  tools::EmulateCommand emulate;
  add_emulate(app, emulate);
  add_lists(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return check.regressed ? 1 : 0;
} catch (const std::exception& error) {
  const std::string message = support::printable(error.what());
  std::fprintf(stderr, "%s%s\n",
               message.rfind("dvrprof: ", 0) == 0 ? "" : "dvrprof: ", message.c_str());
  return 2;
}
