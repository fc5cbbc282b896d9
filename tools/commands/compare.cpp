// dvrprof compare, and dvrprof metrics, which names the counters that it reads.
#include "tools/commands/commands.hpp"
#include "tools/views/text/changes.hpp"
#include "tools/views/text/ncu_compare.hpp"

namespace tools {

void add_compare(CLI::App& app) {
  static CompareCommand command;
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
      std::fputs(compare_with_ncu(command).c_str(), stdout);
      return;
    }
    if (command.later.empty()) throw std::runtime_error("compare needs a second report, or --ncu");
    const auto reports = load_reports({command.report, command.later}, WantedMaps::packed);
    std::fputs(describe_changes(reports[0], reports[1]).c_str(), stdout);
  });
}

void add_metrics(CLI::App& app) {
  app.add_subcommand("metrics", "Print the Nsight Compute metrics that compare uses")->callback([] {
    std::puts(ncu_metrics().c_str());
  });
}

}  // namespace tools
