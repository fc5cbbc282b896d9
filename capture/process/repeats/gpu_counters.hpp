// Reads the GPU's counters through CUPTI's range profiler, which is loaded only if it is present.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace run {

/// Counts the one kernel that launch() runs and waits for. CUPTI replays it as often as it needs,
/// and puts memory back in between. The result is empty, now and in all later calls, if CUPTI is
/// absent or the driver refuses it.
std::optional<std::map<std::string, double>> count_launch(const std::function<void()>& launch);

}  // namespace run
