// Sets a report beside the counters that Nsight Compute measured.
#pragma once

#include <string>

namespace tools {

struct CompareCommand {
  std::string report, ncu, kernel;
  std::string later{};  ///< A second report, in place of `ncu`.
};

/// Returns a table. Throws for bad input.
std::string compare_with_ncu(const CompareCommand& command);
/// The argument of ncu --metrics.
std::string ncu_metrics();

}  // namespace tools
