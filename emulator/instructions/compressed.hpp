// The block-compressed texture formats BC1 to BC5.
#pragma once

#include <driver_types.h>

#include "emulator/common.hpp"

namespace emulator {

// One channel of one of a block's 16 texels, which count along its rows. It ends the program for
// BC6H and BC7.
double decompress(cudaChannelFormatKind kind, const u8* block, u32 texel, int channel);

}  // namespace emulator
