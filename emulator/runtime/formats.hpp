// The formats of arrays and textures.
#pragma once

#include <driver_types.h>

#include <optional>

#include "emulator/common.hpp"

namespace emulator {

// It ends the program for a valid format that the emulator lacks.
bool is_valid_format(const cudaChannelFormatDesc& format);

// What a cudaResourceViewFormat stands for, if anything.
std::optional<cudaChannelFormatDesc> format_of_view(u32 view_format);

}  // namespace emulator
