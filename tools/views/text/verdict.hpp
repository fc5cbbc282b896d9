// Whether a change is for the better: by time and traffic, and not by hit rates.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// A line each for the change in time, in bytes to and from L2, and in those of DRAM.
std::string describe_verdict(const ReportData& before, const ReportData& after);

struct Thresholds {
  double percent = 5;  ///< The percentage by which the time or a count may grow.
  double points = 2;   ///< The percentage points by which a hit rate may fall.
  /// A part's hit rate counts if the part has this percentage of the frame's lookups in that cache,
  /// and its growth if that is this percentage of the frame's count.
  double least_share = 0.1;
};

/// A line for each regression of the frame or of an allocation. Throws, with the cause and the
/// remedy, if a comparison cannot be made: such reports would pass for the wrong reason.
std::vector<std::string> find_regressions(const NamedReport& baseline, const NamedReport& current,
                                          const Thresholds& thresholds);

/// A change as text, such as "+12.5%", "=" or "new".
std::string relative_change(double before, double after);

/// Whether both have a time, from captures that saw the same things and from the same model of L2.
bool have_like_costs(const ReportData& a, const ReportData& b);

/// Why a change from one to the other would mean nothing: one is incomplete or has no counts, or
/// they are different samples. Empty if there is no such reason.
std::string why_not_comparable(const NamedReport& a, const NamedReport& b);

/// Why the modelled times of two reports cannot be compared. Empty if they can.
std::string why_times_differ(const NamedReport& a, const NamedReport& b);

}  // namespace tools
