// Validates the channel formats of CUDA arrays, textures and resource views.
#pragma once

#include <driver_types.h>

#include <optional>

#include "emulator/common.hpp"

namespace emulator {

// Whether CUDA accepts the format. Exits if CUDA does but the emulator does not support it.
bool is_valid_format(const cudaChannelFormatDesc& format);

// The channel format for a cudaResourceViewFormat; nullopt if the value names none.
std::optional<cudaChannelFormatDesc> format_of_view(u32 view_format);

}  // namespace emulator
