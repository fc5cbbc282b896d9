// Reads what `ncu --csv` prints: the raw page (a row for each launch), the details page (a row for
// each metric) or a summary of each kernel, amid the profiler's and the program's other output, or
// saved again by a spreadsheet.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace tools {

struct NcuLaunch {
  std::string kernel;
  /// Values by lower-case metric name, in base units. None is negative.
  std::map<std::string, double> metrics;
};

/// Reads the launches in a file. It keeps those `wanted` metrics that have a value; they must be
/// counts or bytes. Errors name the file and the line.
std::vector<NcuLaunch> read_ncu_csv(const std::string& path, const std::set<std::string>& wanted);

}  // namespace tools
