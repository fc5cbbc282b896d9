// Runs a program with the recording library preloaded, and saves a report even if it fails.
#pragma once

#include "tools/launch/run_setup.hpp"

namespace tools {

/// Runs the program in a way of its own, and returns its status. It leaves one report in the
/// channel.
using Watch = int (*)(const RunCommand&, const run::RunSettings&, const run::RunChannel&);

/// Runs and profiles the program, printing progress and the summary to standard error. Throws for
/// bad input, and if the program exited with 0 but launched nothing. A failed run overwrites no
/// better report and no trace: what it recorded goes beside them, as in NAME.partial.json.
RunResult run_program(const RunCommand& command, Watch watch = nullptr);

/// Runs the program with its frame changed in several ways, and prints the results to standard
/// error.
RunResult try_program(const RunCommand& command);

}  // namespace tools
