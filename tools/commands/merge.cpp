// dvrprof merge, and dvrprof convert, which is a merge of one report.
#include "tools/reports/merge.hpp"

#include <future>

#include "tools/commands/commands.hpp"

namespace tools {

void add_merge(CLI::App& app) {
  static Files files;
  const auto run = [&] {
    check_output(files.output, files.reports);
    // Each report is read while the one before is read or added.
    const auto begin_reading = [&](std::size_t index) {
      if (index >= files.reports.size()) return std::future<dvrprof::Report>();
      return std::async(std::launch::async, load_report, files.reports[index], WantedMaps::all);
    };
    std::future<dvrprof::Report> next = begin_reading(1);
    NamedReport sum{files.reports[0], load_report(files.reports[0])};
    for (std::size_t i = 1; i < files.reports.size(); ++i) {
      const NamedReport more{files.reports[i], next.get()};
      next = begin_reading(i + 1);
      add_report(sum, more);
    }
    save_report(sum.report, files.output);
    say_written(files.output);
  };
  CLI::App& merge = *app.add_subcommand("merge", "Add up the reports of several ranks or frames");
  merge.add_option("reports", files.reports, "The reports")->required();
  CLI::App& convert = *app.add_subcommand("convert", "Compress a report, or export it for NumPy");
  convert.add_option("report", files.reports, "The report")->required()->expected(1);
  for (CLI::App* const command : {&merge, &convert}) {
    command->add_option("-o,--output", files.output, "A .json, .json.gz, .dvrprof or .npz file")
        ->required();
    command->callback(run);
  }
}

}  // namespace tools
