// Joins the recorder (probes.cu) to a program's instrumented PTX, and assembles both for a GPU.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "capture/instrument/plan.hpp"

namespace instrument {

/// Device code that can be registered in place of the program's own.
struct Instrumented {
  std::map<std::string, KernelFacts> kernels;
  std::vector<std::string> fat_binaries;  ///< As from ptx::make_fat_binaries.
  std::string ring_symbol;                ///< The name of its constant Ring.
};

constexpr const char* settings_symbol = "dvrprof_probe_settings";

/// Adds the probes and the recorder, and assembles it all for the `architecture`. No kernel loses
/// any of its occupancy. Throws ptx::Error.
Instrumented instrument_for_ring(ptx::DeviceCode code, u32 architecture,
                                 const std::function<bool(const std::string&)>& wants_kernel,
                                 ProbeTable& table);

}  // namespace instrument
