#pragma once

#include <string>

#include "common/view.hpp"

namespace examples {

/// Reads a table of value, red, green, blue and opacity into look.stops. Its first and last values
/// become look.range, unless that is set. Errors name the file and the line.
void read_transfer_function(const std::string& path, Look& look);

}  // namespace examples
