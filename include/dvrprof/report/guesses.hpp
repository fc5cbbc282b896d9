// Tells which figures come from lines where the CPU back end guessed which lanes form a request.
#pragma once

#include <algorithm>
#include <string>

#include "dvrprof/report/data.hpp"

namespace dvrprof::detail {

inline bool is_guessed(const ReportData& report, const std::string& file, u32 line) {
  return std::any_of(report.guesses.begin(), report.guesses.end(),
                     [&](const SourceLocation& at) { return at.line == line && at.file == file; });
}

/// Whether any source line in `side` that accesses the allocation is in ReportData::guesses.
inline bool is_guessed(const ReportData& report, const Breakdown& side,
                       const std::string& allocation) {
  return std::any_of(side.sites.begin(), side.sites.end(), [&](const SiteReport& site) {
    return is_guessed(report, site.file, site.line) &&
           std::any_of(site.allocations.begin(), site.allocations.end(),
                       [&](const NamedTraffic& part) { return part.name == allocation; });
  });
}

inline bool is_guessed(const ReportData& report, const Finding& finding) {
  return is_guessed(report, finding.file, finding.line) ||
         is_guessed(report, report, finding.allocation);
}

/// The suffix for the name of a table's row whose counts are guessed.
inline const char* guess_mark(bool guessed) { return guessed ? " (guessed)" : ""; }

/// The suffix for a sum over many lines, some of which may be guessed.
inline const char* guess_mark(const ReportData& report) {
  return report.guesses.empty() ? "" : " (in part guessed)";
}

}  // namespace dvrprof::detail
