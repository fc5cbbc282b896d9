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
using dvrprof::detail::signed_decimal;
using dvrprof::detail::TextTable;

}  // namespace io
