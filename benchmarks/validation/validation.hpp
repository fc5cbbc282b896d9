// The two halves of the validation. Each prints Markdown and returns whether its targets hold.
#pragma once

#include <string>
#include <vector>

namespace validation {

struct Settings {
  std::string folder;
  std::string only;             ///< Only cases whose id holds this text.
  double most_requests = 1e18;  ///< Larger cases are left out.
  /// Each is a JSON object of options (drift, warp_drift, seed) and GPU parameters. The targets
  /// apply to the first.
  std::vector<std::string> variants = {"{}"};
};

bool validate_counters(const Settings& settings);
bool validate_capacities(const Settings& settings);

}  // namespace validation
