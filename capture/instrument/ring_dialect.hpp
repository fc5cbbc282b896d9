// Probes as calls of the hooks' recorder, for a GPU.
#pragma once

#include "capture/instrument/probe.hpp"

namespace instrument {

/// Its probes may call the functions dvrprof_probe_* of probes.cu, and may name the constant
/// dvrprof_probe_settings.
const Dialect& ring_dialect();

}  // namespace instrument
