// What `dvrprof try` says of a change: its name, and the source that makes it permanent.
#pragma once

#include "capture/instrument/changes.hpp"
#include "capture/settings.hpp"

namespace run {

/// Fills in all but the time and the output. `shape` is the program's own launch.
Tried describe_change(const instrument::Change& change, const instrument::LaunchShape& shape,
                      const std::string& kernel);

}  // namespace run
