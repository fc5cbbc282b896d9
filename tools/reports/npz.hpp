// A report for numpy.load; docs/report.md lists the arrays.
#pragma once

#include <string>

#include "tools/reports/report_data.hpp"

namespace tools {

void write_npz(const ReportData& report, const std::string& path);

}  // namespace tools
