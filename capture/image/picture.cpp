#include "capture/image/picture.hpp"

#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>

#include "dvrprof/report/text.hpp"

namespace run {
namespace {

/// A buffer's bytes as a frame in one format.
struct Decoder {
  const Picture& picture;
  const ImageFormat& format;
  u64 width, pixels;

  float operator()(u64 pixel, u32 channel) const {
    return at(pixel % width, pixel / width, channel);
  }

  float at(u64 x, u64 y, u32 channel) const {
    const u64 step = format.pixel_bytes();
    const u64 within = u64{format.channels == 1 ? 0 : channel} * format.channel_bytes *
                       (format.planar ? pixels : 1);
    const u64 row = picture.pitch != 0 && !format.planar ? picture.pitch : width * step;
    const u8* const value = &picture.bytes[y * row + x * step + within];
    return format.channel_bytes == 1 ? static_cast<float>(*value) / 255
                                     : float_at(value, format.channel_bytes);
  }

  /// Sums the differences between vertical neighbours. The wrong layout gives a larger sum.
  double roughness() const {
    double sum = 0;
    for (u64 i = 0; i + width < pixels; ++i) {
      for (u32 channel = 0; channel < 3; ++channel)
        sum += std::fmin(std::abs((*this)(i, channel) - (*this)(i + width, channel)), 1.F);
    }
    return sum;
  }
};

const ImageFormat& choose_format(const Picture& picture, const std::string& name, FrameSize frame) {
  constexpr u64 most_padding = 512;
  const u64 all = u64{frame.width} * frame.height, pixels = picture.pitch != 0 ? frame.width : all;
  const u64 bytes = picture.pitch != 0 ? picture.row_bytes : picture.bytes.size();
  const bool has_all_rows = picture.pitch * frame.height <= picture.bytes.size();
  const auto roughness = [&](const ImageFormat& format) {
    return Decoder{picture, format, frame.width, all}.roughness();
  };
  const ImageFormat* chosen = nullptr;
  for (const ImageFormat& format : image_formats) {
    const u64 needed = pixels * format.channels * format.channel_bytes;
    if (!has_all_rows || needed > bytes) continue;
    if (name == format.name) return format;
    if (!name.empty() || bytes - needed >= std::min(most_padding, pixels)) continue;
    if (chosen == nullptr || (picture.holds_floats && chosen->channel_bytes == 1) ||
        (format.planar && picture.pitch == 0 && roughness(format) < roughness(*chosen)))
      chosen = &format;
  }
  if (chosen != nullptr) return *chosen;
  throw std::runtime_error("its " + grouped(picture.bytes.size()) + " bytes are no frame of " +
                           std::to_string(frame.width) + 'x' + std::to_string(frame.height) +
                           " pixels; give --size, or a format as in --image NAME:rgba8");
}

}  // namespace

float float_at(const u8* value, u32 bytes) {
  if (bytes == 2) return __half2float(__half(ptx::load_as<__half_raw>(value)));
  return bytes == 4 ? ptx::load_as<float>(value) : static_cast<float>(ptx::load_as<double>(value));
}

dvrprof::PixelMap colours_of(const Picture& picture, const std::string& format_name,
                             FrameSize frame) {
  const ImageFormat& format = choose_format(picture, format_name, frame);
  const u64 pixels = u64{frame.width} * frame.height;
  const Decoder channel{picture, format, frame.width, pixels};
  // A single channel may be a depth or a density of any range, so a maximum above 1 becomes white.
  float white = 1;
  for (u64 i = 0; format.channels == 1 && i < pixels; ++i)
    white = std::isfinite(channel(i, 0)) ? std::max(white, channel(i, 0)) : white;
  dvrprof::PixelMap colours(pixels);
  for (u64 y = 0; y < frame.height; ++y) {
    for (u64 x = 0; x < frame.width; ++x) {
      u64 colour = 0;
      for (u32 index = 0; index < 3; ++index) {
        const float value = channel.at(x, y, index) / white;
        const auto halves = static_cast<u32>(value > 0 ? 510 * std::min(value, 1.F) : 0);
        colour = colour << 8 | (halves + 1) / 2;
      }
      colours.set(y * frame.width + x, colour);
    }
  }
  return colours;
}

void set_image(const Picture& picture, const std::string& format, CapturedFrame& frame) {
  const FrameSize size{frame.width, frame.height};
  const char* const chosen = choose_format(picture, format, size).name;
  frame.image = colours_of(picture, chosen, size);
  if (format.empty())
    frame.trace.assumptions.push_back(std::string("the image is ") + chosen +
                                      ", with its top row first");
}

}  // namespace run
