// Sets a report beside the counters that Nsight Compute measured.
#pragma once

#include <string>

namespace tools {

struct CompareCommand {
  std::string report, ncu, kernel;
  std::string later{};  ///< A second report, in place of `ncu`.
};

/// Returns a table of the hardware's counters beside the report's counts. Throws for bad input.
std::string compare_with_ncu(const CompareCommand& command);
/// The metrics that compare_with_ncu() reads, as a list for `ncu --metrics`.
std::string ncu_metrics();

}  // namespace tools
