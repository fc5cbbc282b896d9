// What a report or one of its maps does not show.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// A warning to show before any figure if the report is incomplete or empty. Otherwise empty.
std::string missing_counts(const ReportData& report);

/// Work that belongs to no pixel is in the totals, but in no map. Returns a sentence that gives the
/// percentage missing from this map and the pass that did it. Empty if nothing is missing.
std::string describe_unmapped(const Metric& metric);

/// The note under a map: describe_unmapped(), and whether the map rests on a guess.
std::string left_out(const Metric& metric);

/// Why the report cannot say how many bytes of the allocation were never read, for example because
/// a texture reads it too. Empty if it can. `report` must come from load_folded_report().
std::string why_unread_is_unknown(const ReportData& report, const dvrprof::AllocationReport& part);

/// The name of the modelled time in labels: "time" if any report saw instructions, else "memory
/// time".
const char* common_time_name(const std::vector<NamedReport>& reports);

}  // namespace tools
