// The parts add up, in every pixel.
#pragma once

#include "harness/checks.hpp"

namespace testing {

/// For buffers, lines, scopes and passes: their times add up to the frame's. Their maps never
/// exceed the frame's in any pixel, and add up to it if all parts have maps. Each map of time or
/// traffic adds up to its total, with what the report lists as having no pixel.
void check_parts_add_up(const Counts& counts);

}  // namespace testing
