// Adds up the reports of several ranks or frames.
#pragma once

#include "tools/reports/report_set.hpp"

namespace tools {

/// Allocations, lines and scopes are matched by name. Labels and the image are kept where the two
/// agree. Throws if the reports do not fit together or a count overflows.
void add_report(NamedReport& sum, const NamedReport& more);

}  // namespace tools
