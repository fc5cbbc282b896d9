// How shared memory serves a request: the rule that both captures count wavefronts by. It agrees
// with Nsight Compute on an H100 for loads and stores of 1 to 16 bytes, with any lanes active.
//
// A wavefront moves 128 bytes, one word from each of 32 banks. So a request of 8 bytes a lane is
// served by halves of the warp, and one of 16 bytes by quarters. Each such *phase* takes a
// wavefront for each distinct element in its busiest bank, and none if all its lanes are idle.
#pragma once

#include "dvrprof/detail/config.hpp"

namespace instrument {

/// The bytes that a lane takes of the banks: at least a word.
DVRPROF_DETAIL_HD constexpr unsigned element_bytes(unsigned width) { return width < 4 ? 4 : width; }

/// The consecutive lanes that are served together. A load `is_paired` if every active lane has the
/// address of lane ^ 1 where that is active too, or else if the same holds for lane ^ 2. Its phases
/// are then twice as long.
DVRPROF_DETAIL_HD constexpr unsigned lanes_in_phase(unsigned width, bool is_paired) {
  const unsigned lanes = 128 / element_bytes(width) * (is_paired ? 2 : 1);
  return lanes < 32 ? lanes : 32;
}

/// The mask of the phase that begins at lane `first`.
DVRPROF_DETAIL_HD constexpr unsigned phase_mask(unsigned first, unsigned lanes) {
  return ~0U >> (32 - lanes) << first;
}

}  // namespace instrument
