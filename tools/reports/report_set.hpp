// What several reports have in common, and what tells them apart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/reports/metrics.hpp"

namespace tools {

struct NamedReport {
  std::string name;  ///< Its path.
  dvrprof::Report report;
};

/// For showing and comparing, not for saving: textures and local memory are folded into the
/// allocations.
std::vector<NamedReport> load_reports(const std::vector<std::string>& paths);

// Each of these three says how the two differ in one respect, if they do.
std::optional<std::string> sample_difference(const ReportData& a, const ReportData& b);
std::optional<std::string> fetch_difference(const ReportData& a, const ReportData& b);
/// In L2's warmth and in the drift.
std::vector<std::string> replay_differences(const ReportData& a, const ReportData& b);

/// Why the counts of the two do not mean the same: frame size, GPU model or sampling.
std::vector<std::string> misfits(const NamedReport& a, const NamedReport& b);

/// The misfits, and what else makes the two unlike: L2's warmth, the drift, the size of L2's
/// fetches, the capture, and registers that were only assumed.
std::vector<std::string> all_differences(const NamedReport& a, const NamedReport& b);
/// A line for each.
std::string describe_differences(const NamedReport& a, const NamedReport& b);

/// Gives `sum` a warning for each difference from the report that is being added to it.
void warn_of_unlike_sum(NamedReport& sum, const NamedReport& more);
/// Whether a report has such a warning.
bool is_unlike_sum(const ReportData& report);

/// Throws an error that names both reports and lists the reasons. `action` is a verb.
[[noreturn]] void refuse(const NamedReport& a, const NamedReport& b, const char* action,
                         const std::vector<std::string>& reasons);
/// Throws if there is a misfit.
void require_fit(const NamedReport& a, const NamedReport& b, const char* action);
/// Throws if the frames differ in size.
void require_same_size(const NamedReport& a, const NamedReport& b, const char* action);

/// The keys of the labels that differ, but for those that only repeat an earlier key's grouping.
/// Values that one report has alone are no evidence of that.
std::vector<std::string> varying_labels(const std::vector<NamedReport>& reports);

/// A short, distinct name for each: from those labels, or else from the paths.
std::vector<std::string> captions(const std::vector<NamedReport>& reports);

/// In the order in which they first appear.
std::vector<std::string> part_names(MetricKind::Of of, const std::vector<NamedReport>& reports);

}  // namespace tools
