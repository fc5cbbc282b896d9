// The library's private text helpers, under short names for this project's programs.
#pragma once

#include <dvrprof/report/summary.hpp>

namespace io {

using dvrprof::detail::describe_frame;
using dvrprof::detail::describe_labels;
using dvrprof::detail::grouped;
using dvrprof::detail::one_decimal;
using dvrprof::detail::percent;
using dvrprof::detail::printable;
using dvrprof::detail::TextTable;

/// Like one_decimal(), but with a plus sign too, for differences.
inline std::string signed_decimal(std::optional<double> value, double scale, const char* unit) {
  return (value && *value * scale >= 0.05 ? "+" : "") + one_decimal(value, scale, unit);
}

}  // namespace io
