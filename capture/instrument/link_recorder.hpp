// Joins the recorder (probes.cu) to a program's instrumented PTX, and assembles both for a GPU.
#pragma once

#include <string>
#include <vector>

#include "capture/instrument/plan.hpp"
#include "capture/instrument/shared_variables.hpp"

namespace instrument {

/// Device code with probes and the recorder, ready to be registered with the CUDA runtime.
struct Instrumented {
  std::vector<std::string> fat_binaries;  ///< As from ptx::make_fat_binaries.
  std::string ring_symbol;                ///< The mangled name of the recorder's constant Ring.
  SharedVariables shared;                 ///< Empty unless this code is a twin.
};

constexpr const char* settings_symbol = "dvrprof_probe_settings";

/// The most registers per thread that let as many warps be resident as `bare` registers do. So
/// every launch that fitted without probes still does.
u32 same_occupancy_limit(u32 bare);

/// Adds the plan's probes and the recorder, and assembles it all for the `architecture`. Unless the
/// plan is for a whole image, the result is a twin: see shared_variables.hpp. Throws ptx::Error.
Instrumented instrument_for_ring(Plan& plan, u32 architecture,
                                 const std::function<bool(std::string_view)>& is_registered,
                                 ProbeTable& table);

}  // namespace instrument
