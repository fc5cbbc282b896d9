// The registers of each example's kernel without hooks, which decide the modelled occupancy. They
// are for sm_90 and CUDA 13.0, from nvcc -DDVRPROF_DISABLE --resource-usage. The CPU back end has
// no compiler to ask, so they are written down here, and tests/builds/machine_code_test.py checks
// them.
#pragma once

namespace examples::bare_registers {

constexpr unsigned march = 64;
constexpr unsigned cast_rays = 27;
constexpr unsigned cast_shadows = 22, generate = 21, advance = 32;
constexpr unsigned plain_cast = 48, scheduled_cast = 56, split_cast = 64;
constexpr unsigned sweep_line = 56, sweep_front = 40, split_line = 56;
constexpr unsigned plain_scatter = 50, scheduled_scatter = 56, split_scatter = 62,
                   resolve_subpixels = 26;

}  // namespace examples::bare_registers
