#pragma once

#include "capture/process/repeats/repeated_launch.hpp"

namespace run {

/// Times the launch, its warps and its basic blocks, and reads the GPU's counters if `counts`.
/// Throws only if the launch itself cannot be timed.
LaunchTimes measure(RepeatedLaunch& repeated, bool counts);

}  // namespace run
