// What changed from one report to another.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// The output of `dvrprof compare`: notes on how the reports were made differently, the verdict,
/// and tables by allocation, scope and line. For incomparable reports it gives the reason and the
/// totals.
std::string describe_changes(const NamedReport& before, const NamedReport& after);

}  // namespace tools
