// Turns the bytes of the rendered frame into colours.
#pragma once

#include "capture/buffers.hpp"
#include "dvrprof/session/captured_frame.hpp"

namespace run {

/// The half, float or double of that many bytes.
float float_at(const u8* value, u32 bytes);

/// The picture as 0xRRGGBB. With no `format`, that is inferred from the size. Throws if none fits.
dvrprof::PixelMap colours_of(const Picture& picture, const std::string& format, FrameSize size);

/// Sets the frame's image to those colours.
void set_image(const Picture& picture, const std::string& format, CapturedFrame& frame);

}  // namespace run
