#pragma once

#include "tools/reports/report_file.hpp"

namespace tools {

/// The output of `dvrprof summary`: Report::summary(), with tables of the causes of L1 misses,
/// which buffer evicted which, and the hit rate at other sizes of L1.
std::string explain(const ReportData& report);

}  // namespace tools
