// The parts of the page's data that come from beyond the report: its sources, and its trace.
#pragma once

#include <dvrprof/detail/json.hpp>

#include "tools/reports/report_data.hpp"
#include "tools/views/viewer/view_command.hpp"

namespace tools {

/// The files of tools/views/viewer/types.d.ts. They hold text only if the command asks for that.
dvrprof::detail::Json describe_sources(const ViewCommand& command, const ReportData& report);

/// Its timelines: those of the pixels that the command names, and of the most expensive few. Throws
/// if the trace is not the report's.
dvrprof::detail::Json describe_timelines(const ViewCommand& command, const ReportData& report);

}  // namespace tools
