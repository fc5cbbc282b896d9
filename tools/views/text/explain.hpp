#pragma once

#include "tools/reports/report_file.hpp"

namespace tools {

/// Report::summary(), with tables of why L1 missed, what evicted what, and other sizes of L1.
std::string explain(const ReportData& report);

}  // namespace tools
