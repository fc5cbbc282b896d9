// What changed from one report to another.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// A table by allocation, scope and line, with notes on what makes the two unlike.
std::string describe_changes(const NamedReport& before, const NamedReport& after);

struct Thresholds {
  double percent = 5;  ///< By which requests or sectors may grow.
  double points = 2;   ///< By which a hit rate may fall.
  /// A part's hit rate counts if the part has this percentage of the frame's lookups in that cache,
  /// and its growth if that is this percentage of the frame's count.
  double least_share = 0.1;
};

/// A line for each regression of the frame or of an allocation. Throws if the reports do not fit
/// together, or one is incomplete or empty: those would pass for the wrong reason.
std::vector<std::string> find_regressions(const NamedReport& baseline, const NamedReport& current,
                                          const Thresholds& thresholds);

}  // namespace tools
