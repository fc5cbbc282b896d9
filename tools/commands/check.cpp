// `dvrprof check` fails if a report is worse than its baseline.
#include "io/arguments.hpp"
#include "tools/commands/commands.hpp"
#include "tools/views/text/verdict.hpp"

namespace tools {
namespace {

struct CheckCommand {
  std::string report, baseline;
  Thresholds thresholds;
};

}  // namespace

void add_check(CLI::App& app) {
  static CheckCommand command;
  CLI::App& check = *app.add_subcommand("check", "Exit with 1 if a report has regressed");
  check.add_option("report", command.report, "The new report")->required();
  check.add_option("--baseline", command.baseline, "The old report")->required();
  Thresholds& limits = command.thresholds;
  check.option_defaults()->always_capture_default();
  check.add_option("--percent", limits.percent, "By how much the time or the traffic may grow")
      ->check(io::between(0, 1e6));
  check
      .add_option("--points", limits.points, "By how much a hit rate may fall, if its misses grow")
      ->check(io::between(0, 100));
  check
      .add_option("--least-share", limits.least_share,
                  "Ignore an allocation's change below this percentage of the frame")
      ->check(io::between(0, 100));
  check.callback([&] {
    const auto reports = load_reports({command.baseline, command.report}, WantedMaps::packed);
    const auto regressions = find_regressions(reports[0], reports[1], limits);
    const std::string verdict = describe_differences(reports[0], reports[1]) +
                                describe_verdict(reports[0].report, reports[1].report);
    std::puts(verdict.c_str());
    for (const std::string& line : regressions) std::printf("Regression in %s\n", line.c_str());
    if (!regressions.empty()) throw ExitStatus{1};
    const auto& cost = reports[1].report.cost;
    std::puts(!cost ? "No regression in the counts."
              : dvrprof::detail::sees_instructions(*cost)
                  ? "No regression."
                  : "No regression in the memory time or the counts.");
  });
}

}  // namespace tools
