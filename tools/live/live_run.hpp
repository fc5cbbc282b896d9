// `dvrprof run --live`: serves the viewer while the program runs.
#pragma once

#include "tools/launch/run.hpp"

namespace tools {

/// Prints the viewer's URL, and ends as run_program() does, with the last frame that was profiled.
RunResult run_live(const RunCommand& command);

}  // namespace tools
