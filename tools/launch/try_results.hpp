// What `dvrprof try` prints and saves.
#pragma once

#include <string>

#include "capture/settings.hpp"

namespace tools {

std::string describe_tries(const run::TryOutcome& outcome, const run::RunSettings& settings);
std::string tries_as_json(const run::TryOutcome& outcome, const run::RunSettings& settings);

}  // namespace tools
