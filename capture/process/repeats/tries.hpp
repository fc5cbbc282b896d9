// Runs a launch with each change that is valid for it, and then with the winners combined.
#pragma once

#include "capture/process/repeats/repeated_launch.hpp"

namespace run {

/// Gives the time of a launch: by measuring it, or by modelling it.
class Timer {
 public:
  virtual ~Timer() = default;

  /// Runs the launch, and leaves its output. `variant` is null for the launch as it is.
  virtual RepeatedTime time(RepeatedLaunch& repeated, Variant* variant,
                            const instrument::Change& change, const void* table) = 0;
  /// For each block, how long it takes with a change that time() has been given, in any unit.
  virtual std::vector<double> block_times(RepeatedLaunch& repeated,
                                          const instrument::Change& change) = 0;
};

/// `combined` is the kernel's winning changes together. Its first launch decides them, so that all
/// launches of a frame try the same. Throws if the launch itself cannot be timed.
TryOutcome try_changes(RepeatedLaunch& repeated, Timer& timer,
                       std::optional<instrument::Change>& combined);

}  // namespace run
