// What several reports have in common, and what tells them apart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/reports/metrics.hpp"
#include "tools/reports/report_file.hpp"

namespace tools {

struct NamedReport {
  std::string name;  ///< The path that the report was loaded from.
  dvrprof::Report report;
};

/// Loads reports in parallel with load_folded_report(), for display and comparison.
std::vector<NamedReport> load_reports(const std::vector<std::string>& paths,
                                      WantedMaps maps = WantedMaps::all);

// Each of the next three functions describes one way in which two reports differ, if they do: the
// sampled region and blocks, the model's version or L2's fetches, and the replay's settings.
std::optional<std::string> sample_difference(const ReportData& a, const ReportData& b);
std::optional<std::string> model_difference(const ReportData& a, const ReportData& b);
/// The replay's settings are a warm or cold L2, and the drift of blocks and warps.
std::vector<std::string> replay_differences(const ReportData& a, const ReportData& b);

/// The differences that make two reports' counts incomparable: frame size, GPU model or sampling.
std::vector<std::string> misfits(const NamedReport& a, const NamedReport& b);

/// All differences in how two reports were made: those of misfits(), a warm or cold L2, the drift,
/// the size of L2's fetches, the kind of capture, and assumed register counts.
std::vector<std::string> all_differences(const NamedReport& a, const NamedReport& b);
/// all_differences() as text, with a line "Note: ..." for each.
std::string describe_differences(const NamedReport& a, const NamedReport& b);

/// Gives `sum` a warning for each difference from the report that is being added to it.
void warn_of_unlike_sum(NamedReport& sum, const NamedReport& more);

/// Throws an error that names both reports and lists the reasons. `action` is a verb.
[[noreturn]] void refuse(const NamedReport& a, const NamedReport& b, const char* action,
                         const std::vector<std::string>& reasons);
/// Throws if the reports differ in frame size, GPU model or sampling.
void require_fit(const NamedReport& a, const NamedReport& b, const char* action);
/// Throws if the frames differ in size.
void require_same_size(const NamedReport& a, const NamedReport& b, const char* action);

/// The keys of the labels whose values differ among the reports. A label is left out if it groups
/// the reports just as an earlier one does, and each of its groups has several reports.
std::vector<std::string> varying_labels(const std::vector<NamedReport>& reports);

/// A short, distinct caption for each report: its varying labels, or else its path.
std::vector<std::string> captions(const std::vector<NamedReport>& reports);

/// The names of the parts of one kind in all the reports, in order of first appearance.
std::vector<std::string> part_names(MetricKind::Of of, const std::vector<NamedReport>& reports);

}  // namespace tools
