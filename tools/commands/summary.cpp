// `dvrprof summary` prints a report's verdict and tables.
#include "io/text.hpp"
#include "tools/commands/commands.hpp"
#include "tools/reports/report_file.hpp"
#include "tools/views/text/explain.hpp"

namespace tools {

void add_summary(CLI::App& app) {
  static Files files;
  CLI::App& summary = *app.add_subcommand("summary", "Print a report's tables and findings");
  summary.add_option("reports", files.reports, "The reports")->required();
  summary.callback([&] {
    for (const std::string& path : files.reports) {
      const std::string text = explain(load_folded_report(path, WantedMaps::packed));
      if (files.reports.size() > 1) std::printf("\n== %s\n", io::printable(path).c_str());
      std::fputs(text.c_str(), stdout);
    }
  });
}

}  // namespace tools
