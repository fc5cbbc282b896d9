// What changed from one report to another.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// Notes on what makes the two unlike, the verdict, and then tables by allocation, scope and line.
/// If changes would mean nothing, it says why, and gives only each report's totals.
std::string describe_changes(const NamedReport& before, const NamedReport& after);

}  // namespace tools
