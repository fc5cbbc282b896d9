// Whether a trace is the one that a report was made from.
#pragma once

#include <string>

#include "tools/readers/open_trace.hpp"
#include "tools/reports/report_data.hpp"

namespace tools {

/// Makes the frame replay with the GPU, the registers and the drift of the report, which `dvrprof
/// simulate` may have changed.
void adopt_model(const ReportData& report, CapturedFrame& frame);

/// What shows that `replayed` is of another frame than `report`, such as "their images differ"; or
/// nothing. Both must be folded, and of one size. Only what depends on no cache is compared, so
/// the two may come from different models.
std::string why_other_frame(const ReportData& report, const ReportData& replayed);

}  // namespace tools
