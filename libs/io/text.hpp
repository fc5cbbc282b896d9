// The library's text helpers, which the programs of this project share but users get no promise on.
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
