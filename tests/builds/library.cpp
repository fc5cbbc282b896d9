// A host call from a shared library, which has a copy of the session's code but must share its
// state.
#include <dvrprof/frame.hpp>

#include "units.hpp"

void tag_from_library(const int* values) { dvrprof::tag("values", values, 128 * sizeof(int)); }
