#pragma once

#include <vector>

#include "capture/buffers.hpp"

namespace run {

/// Named ranges that do not overlap, for the buffers of a frame.
std::vector<Tag> make_tags(const std::vector<const Buffer*>& buffers, Remarks& remarks);

}  // namespace run
