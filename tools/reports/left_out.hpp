// Work that belongs to no pixel is in the totals, but in no map.
#pragma once

#include "tools/reports/metrics.hpp"

namespace tools {

/// A sentence on how much the map leaves out and whose that is, or nothing.
std::string left_out(const Metric& metric);

}  // namespace tools
