// Finds the object that a texture or surface instruction names.
#pragma once

#include <utility>

#include "emulator/device/texture.hpp"
#include "emulator/device/warp.hpp"
#include "emulator/memory.hpp"

namespace emulator {

// Returns the object whose handle is the lane's first source operand, and the allocation that holds
// its texels. Faults if either has been destroyed.
std::pair<const Texture&, const Allocation*> object_of(Warp& w, const Instruction& in, int lane);

}  // namespace emulator
