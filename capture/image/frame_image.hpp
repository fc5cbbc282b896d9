// Finds the buffer or surface that holds a frame's image.
#pragma once

#include "capture/image/image_shape.hpp"
#include "capture/image/picture.hpp"

namespace run {

struct FrameImage {
  const Buffer* buffer;
  std::string name;
  ImageShape shape;
  /// Of a surface, whose layout has no rows: the index of the pixel at each texel's address.
  std::vector<u32> pixel_of_texel{};
  std::optional<Picture> picture{};  ///< Its rows, if they could be read and are to be shown.
  StoreLog stores{};

  /// The payload of a pixel event for a store to that address, if that is a pixel's.
  std::optional<u64> binding_at(u64 address) const;
};

/// `contents` are the bytes from ImageShape::begin on.
Picture picture_of(std::span<const u8> contents, const ImageShape& shape);

struct ImageSearch {
  const RunSettings& settings;
  std::optional<FrameSize> size;  ///< If the user or the program has given it.
  const std::vector<const Buffer*>& buffers;
  const std::map<u32, const Launch*>& launches;  ///< As Recording::launches.
  std::function<StoreLog(const StoreFilter&)> stores;
  /// A buffer's contents at the frame's end, or null.
  std::function<const Picture*(const Buffer&)> contents;
};

/// The image is the one that --image names, or else one that the program reads back or shows, or
/// else one that the last launches store to. Adds to `remarks` if several are as likely.
std::optional<FrameImage> find_image(const ImageSearch& search, Remarks& remarks);

}  // namespace run
