// Turns the restated access pattern of a measured kernel into a trace.
#pragma once

#include <dvrprof/model/gpu_json.hpp>

#include "tools/readers/open_trace.hpp"
#include "tools/readers/tag_list.hpp"

namespace validation {

using dvrprof::detail::Json;

/// `kernel` has the keys launch, arrays, program and load_operator. This adds its launch and its
/// tags to an empty frame.
void trace_program(const Json& kernel, tools::CapturedFrame& frame);

}  // namespace validation
