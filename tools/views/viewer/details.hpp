// The parts of the page's data that come from beyond the report: its sources, and its trace.
#pragma once

#include <dvrprof/detail/json.hpp>

#include "tools/reports/report_data.hpp"
#include "tools/views/viewer/view_command.hpp"

namespace tools {

/// The `files` of a report in types.d.ts: the counts of each source line. They hold the source text
/// only with --sources.
dvrprof::detail::Json describe_sources(const ViewCommand& command, const ReportData& report);

/// The `timelines` of a report in types.d.ts, for the pixels of --pixel and the three most
/// expensive. Throws if --trace is not the report's trace.
dvrprof::detail::Json describe_timelines(const ViewCommand& command, const ReportData& report);

}  // namespace tools
