// Probes as calls of the hooks' recorder, for a GPU.
#pragma once

#include "capture/instrument/dialect.hpp"

namespace instrument {

/// Its probes call the functions dvrprof_probe_* of probes.cu.
const Dialect& ring_dialect();

}  // namespace instrument
