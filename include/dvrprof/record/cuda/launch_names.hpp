// Works out, when a frame has ended, which launch had which name and needs: see PassSlot.
#pragma once

#include <map>

#include "dvrprof/record/cuda/passes.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// Fills in Trace::launches. `slots` is keyed by launch, and `needs` are the frame's. A name from
/// the host replaces a kernel's own.
inline void name_launches(const std::map<u32, PassSlot>& slots, KernelNeeds needs, Trace& trace) {
  std::vector<LaunchLabel> labels;
  LaunchGate::instance().for_each_label([&](u32 number, const LaunchLabel& label) {
    if (labels.size() <= number) labels.resize(number + 1);
    labels[number] = label;
  });
  for (const auto& [launch, slot] : slots) {
    if (slot.source == PassSlot::hook)
      trace.launches[launch] = {trace.sites[slot.name].text, needs};
  }
  const auto is_marker = [&](u32 launch) {
    const auto found = slots.find(launch);
    return found != slots.end() && found->second.source != PassSlot::hook;
  };
  for (const auto& [opening, slot] : slots) {
    if (slot.source != PassSlot::opening_marker) continue;
    // The driver may launch kernels of its own in between, and other threads theirs.
    constexpr u32 most_between = 64;
    u32 between = 0;
    const auto after = [first = opening](u32 step) {
      return (first + 1 + step) & WarpKey::launch_mask;
    };
    while (between < most_between && !is_marker(after(between))) ++between;
    const LaunchLabel& label = labels[slot.name];
    for (u32 i = 0; between < most_between && i < between; ++i) {
      LaunchInfo& info = trace.launches[after(i)];
      if (info.name.empty() || (between == 1 && !label.pass.empty())) info.name = label.pass;
      info.needs = label.needs(needs);
    }
  }
}

}  // namespace dvrprof::detail
