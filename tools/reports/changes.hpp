// What changed from one report to another.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// The verdict, and then a table by allocation, scope and line, with notes on what makes the two
/// unlike.
std::string describe_changes(const NamedReport& before, const NamedReport& after);

}  // namespace tools
