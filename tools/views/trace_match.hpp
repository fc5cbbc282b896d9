// Whether a trace is the one that a report was made from.
#pragma once

#include <string>

#include "tools/readers/open_trace.hpp"
#include "tools/reports/report_data.hpp"

namespace tools {

/// Sets `frame` to replay with the report's GPU, registers and drift, which `dvrprof simulate` may
/// have changed from those in the trace.
void adopt_model(const ReportData& report, CapturedFrame& frame);

/// Evidence that the two reports are of different frames, such as "their images differ"; or empty.
/// Both must have been through fold_breakdowns(), and be of one size. Only counts that depend on no
/// cache are compared, so the reports may come from different GPU models.
std::string why_other_frame(const ReportData& report, const ReportData& replayed);

}  // namespace tools
