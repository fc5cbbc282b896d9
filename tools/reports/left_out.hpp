// Work that belongs to no pixel is in the totals, but in no map.
#pragma once

#include "tools/reports/metrics.hpp"

namespace tools {

/// A sentence on how much a map leaves out and whose that is, or nothing. `total` is the frame's
/// figure for `maps`.
std::string describe_left_out(const MapChoice& choice, const ReportData& report, double total,
                              const Metric::Sum& maps);

}  // namespace tools
