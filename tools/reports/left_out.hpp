// What a report or one of its maps does not show.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// What a reader must know before any figure: that the report is incomplete or empty. Or nothing.
std::string missing_counts(const ReportData& report);

/// Work that belongs to no pixel is in the totals, but in no map. Returns a sentence on how much
/// the map leaves out and whose that is, or nothing.
std::string left_out(const Metric& metric);

/// Why the bytes that the allocation's loads did not read may have been read all the same, or
/// nothing. `report` must be folded.
std::string why_unread_is_unknown(const ReportData& report, const dvrprof::AllocationReport& part);

/// Why a change in modelled time from one to the other would mean nothing, or nothing.
std::string why_times_differ(const NamedReport& a, const NamedReport& b);

/// "memory time" if that is all that the reports have, and otherwise "time".
const char* common_time_name(const std::vector<NamedReport>& reports);

}  // namespace tools
