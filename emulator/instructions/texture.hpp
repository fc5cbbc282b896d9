// What texture and surface instructions share.
#pragma once

#include <utility>

#include "emulator/device/texture.hpp"
#include "emulator/device/warp.hpp"
#include "emulator/memory.hpp"

namespace emulator {

// The object whose handle is the lane's first source, and its memory. It faults if either is gone.
std::pair<const Texture&, const Allocation*> object_of(Warp& w, const Instruction& in, int lane);

}  // namespace emulator
