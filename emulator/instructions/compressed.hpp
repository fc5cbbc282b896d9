// The block-compressed texture formats BC1 to BC5.
#pragma once

#include <driver_types.h>

#include "emulator/common.hpp"

namespace emulator {

// Decodes one channel of a 4x4 block's texel number `texel`, in row-major order. Exits for BC6H and
// BC7, which are not supported.
double decompress(cudaChannelFormatKind kind, const u8* block, u32 texel, int channel);

}  // namespace emulator
