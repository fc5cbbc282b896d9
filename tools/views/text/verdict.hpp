// Judges whether one report is better or worse than another, chiefly by time and traffic.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// Such as "1.00 ms to 1.20 ms (+20.0%)". Empty unless both reports have a measured time.
std::string describe_measured_change(const ReportData& before, const ReportData& after);

/// Three lines of text: the changes in time, in L2 traffic and in DRAM traffic.
std::string describe_verdict(const ReportData& before, const ReportData& after);

struct Thresholds {
  double percent = 5;  ///< The percentage by which the time or a count may grow.
  double points = 2;   ///< The percentage points by which a hit rate may fall.
  /// Small allocations are ignored: a hit rate is checked only if the allocation has this
  /// percentage of the frame's lookups, and a count only if it grows by this percentage of the
  /// frame's count.
  double least_share = 0.1;
};

/// A line for each regression of the frame or of an allocation. Throws, with the cause and the
/// remedy, if the reports cannot be compared, so that the check does not pass by mistake.
std::vector<std::string> find_regressions(const NamedReport& baseline, const NamedReport& current,
                                          const Thresholds& thresholds);

/// A change as text, such as "+12.5%", "=" or "new".
std::string relative_change(double before, double after);

/// Whether both reports have modelled times that can be compared: same visible units and L2 model.
bool have_like_costs(const ReportData& a, const ReportData& b);

/// Why a change from one to the other would mean nothing: one is incomplete or has no counts, or
/// they are different samples. Empty if there is no such reason.
std::string why_not_comparable(const NamedReport& a, const NamedReport& b);

/// Why the modelled times of two reports cannot be compared. Empty if they can.
std::string why_times_differ(const NamedReport& a, const NamedReport& b);

}  // namespace tools
