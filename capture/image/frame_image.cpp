#include "capture/image/frame_image.hpp"

#include <algorithm>
#include <ranges>

#include "capture/frames/frame_finder.hpp"

namespace run {
namespace {

/// The part of a buffer that has one name.
struct NamedRange {
  std::string name;
  u64 begin, end;
  bool holds_floats;
};

std::vector<NamedRange> named_ranges(const Buffer& buffer) {
  const u64 end = buffer.begin + buffer.bytes;
  std::vector<NamedRange> ranges;
  for (const Tag& tag : buffer.tags) {
    const auto claim = buffer.claims.find(tag.begin);
    ranges.push_back({tag.name, tag.begin, std::min(end, tag.begin + tag.bytes),
                      claim != buffer.claims.end() && claim->second.holds_floats});
  }
  if (!ranges.empty()) return ranges;
  for (const auto& [address, claim] : buffer.claims) {
    if (!ranges.empty() && ranges.back().name == claim.name) continue;
    if (!ranges.empty()) ranges.back().end = address;
    ranges.push_back({claim.name, address, end, claim.holds_floats});
  }
  if (ranges.empty()) ranges.push_back({buffer.name, buffer.begin, end, false});
  if (ranges[0].name.empty()) ranges[0].name = "buffer " + std::to_string(buffer.number);
  return ranges;
}

bool has_stores(const StoreLog& stores, u64 begin, u64 end) {
  const StoreFilter filter{0, 0, begin, end};
  return std::ranges::any_of(stores, [&](const auto& warp) {
    return std::ranges::any_of(warp.second, [&](const StoreNote& note) {
      return filter.takes(note.event) &&
             note.address(lowest_bit(note.event.lanes)) - begin < end - begin;
    });
  });
}

/// How much a name sounds like that of a rendered frame.
int likeness_to_image(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<u8>(letter)));
  const auto has = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(
        words, [&](const char* word) { return name.find(word) != std::string::npos; });
  };
  if (has({"depth", "normal", "albedo", "alpha", "state", "seed"})) return -1;
  if (has({"image", "img", "colo", "rgb", "pixel", "frame"})) return 2;
  return has({"out"}) ? 1 : 0;
}

class ImageFinder {
 public:
  explicit ImageFinder(const ImageSearch& search) : search_(search) {}

  std::vector<FrameImage> candidates() {
    const std::string& wanted = search_.settings.image;
    if (!wanted.empty()) {
      try_buffers([&](const Buffer& buffer) { return buffer.aliases.contains(wanted); });
      if (!found_.empty()) return std::move(found_);
    }
    try_buffers([](const Buffer& buffer) { return buffer.is_read_back; });
    // A frame may end with a few small launches, such as one that sums its pixels.
    constexpr size_t most_launches = 4;
    for (const u32 number : search_.launches | std::views::keys | std::views::reverse |
                                std::views::take(most_launches)) {
      if (!found_.empty()) break;
      StoreLog stores = search_.stores({number, number});
      const auto is_stored_to = [&](const Buffer& buffer) {
        return !buffer.is_read_back &&
               has_stores(stores, buffer.begin, buffer.begin + buffer.bytes);
      };
      try_buffers(is_stored_to, search_.launches.size() == 1 ? &stores : nullptr);
    }
    return std::move(found_);
  }

 private:
  /// Adds the images in the buffers that pass the test. `all_stores` saves reading them again.
  template <class Test>
  void try_buffers(const Test& test, const StoreLog* all_stores = nullptr) {
    std::vector<const Buffer*> buffers;
    StoreFilter filter{search_.launches.begin()->first, search_.launches.rbegin()->first,
                       address_limit, 0};
    for (const Buffer* buffer : search_.buffers) {
      if (buffer->bytes < least_image_bytes || !test(*buffer)) continue;
      buffers.push_back(buffer);
      filter.begin = std::min(filter.begin, buffer->begin);
      filter.end = std::max(filter.end, buffer->begin + buffer->bytes);
    }
    if (buffers.empty()) return;
    const StoreLog stores = all_stores != nullptr ? *all_stores : search_.stores(filter);
    for (const Buffer* buffer : buffers) {
      const auto wanted = buffer->aliases.find(search_.settings.image);
      for (const NamedRange& range : named_ranges(*buffer)) {
        const bool is_wanted = wanted == buffer->aliases.end() ||
                               wanted->second - range.begin < range.end - range.begin;
        if (!is_wanted || !has_stores(stores, range.begin, range.end)) continue;
        std::optional<FrameImage> image = buffer->array != nullptr
                                              ? in_surface(*buffer, range)
                                              : in_memory(*buffer, range, stores);
        if (!image) continue;
        image->stores = stores;
        found_.push_back(*std::move(image));
      }
    }
  }

  std::string format_for(const Buffer& buffer) const {
    return buffer.aliases.contains(search_.settings.image) ? search_.settings.image_format : "";
  }

  std::optional<FrameImage> in_memory(const Buffer& buffer, const NamedRange& range,
                                      const StoreLog& stores) const {
    const Picture* const whole = search_.contents(buffer);
    std::span<const u8> contents;
    if (whole != nullptr)
      contents =
          std::span(whole->bytes).subspan(range.begin - buffer.begin, range.end - range.begin);
    const std::optional<ImageShape> shape = find_image_shape(
        {range.begin, range.end, buffer.row_bytes, buffer.pitch, contents, range.holds_floats,
         search_.size, format_for(buffer), stores, search_.launches});
    if (!shape) return {};
    FrameImage image{&buffer, range.name, *shape};
    if (whole != nullptr && !shape->format.empty()) image.picture = picture_of(contents, *shape);
    return image;
  }

  std::optional<FrameImage> in_surface(const Buffer& buffer, const NamedRange& range) const {
    if (!buffer.surface) return {};
    const TextureLayout& layout = *buffer.surface;
    const FrameSize size{layout.sampler.size[0], layout.sampler.size[1]};
    if (size.height == 1 || layout.sampler.size[2] != 1 ||
        (search_.size && search_.size->width != size.width))
      return {};
    FrameImage image{&buffer,
                     range.name,
                     {layout.base, range.end, layout.texel_bytes, 0, 0, size, format_for(buffer)}};
    image.pixel_of_texel.assign((range.end - layout.base) / layout.texel_bytes, no_pixel);
    for (u32 y = 0; y < size.height; ++y) {
      for (u32 x = 0; x < size.width; ++x) {
        image.pixel_of_texel.at((layout.offset(0, x) + layout.offset(1, y)) / layout.texel_bytes) =
            y * size.width + x;
      }
    }
    if (const Picture* const picture = search_.contents(buffer)) image.picture = *picture;
    return image;
  }

  const ImageSearch& search_;
  std::vector<FrameImage> found_;
};

}  // namespace

Picture picture_of(std::span<const u8> contents, const ImageShape& shape) {
  Picture picture{{contents.begin(), contents.end()}, 0, 0, false};
  if (shape.plane_bytes == 0) {
    picture.row_bytes = shape.size.width * shape.pixel_bytes;
    picture.pitch = shape.pitch;
    picture.bytes.resize(shape.pitch * shape.size.height);
  }
  return picture;
}

std::optional<u64> FrameImage::binding_at(u64 address) const {
  if (address - shape.begin >= shape.end - shape.begin) return {};
  u64 offset = address - shape.begin;
  if (!pixel_of_texel.empty()) {
    const u32 index = pixel_of_texel[offset / shape.pixel_bytes];
    return index == no_pixel ? std::nullopt : std::optional(shape.size.pixel_at(index));
  }
  if (shape.plane_bytes != 0) offset %= shape.plane_bytes;
  const u64 x = offset % shape.pitch / shape.pixel_bytes, y = offset / shape.pitch;
  if (x >= shape.size.width || y >= shape.size.height) return {};
  return pack_pixel(static_cast<long long>(x), static_cast<long long>(y));
}

std::optional<FrameImage> find_image(const ImageSearch& search, Remarks& remarks) {
  if (search.launches.empty()) return {};
  std::vector<FrameImage> images = ImageFinder(search).candidates();
  if (images.empty()) return {};
  const auto rank = [](const FrameImage& image) {
    return std::pair(likeness_to_image(image.name),
                     image.shape.format.starts_with("rgb") || image.shape.plane_bytes != 0);
  };
  // Of equals the last comes first, since a name passes from a buffer to the one that replaces it.
  std::ranges::reverse(images);
  std::ranges::stable_sort(images, std::greater(), rank);
  FrameImage& best = images[0];
  std::string rivals;
  bool are_alike = true;
  for (const FrameImage& image : images) {
    if (rank(image) != rank(best) || image.name == best.name) continue;
    rivals += ", \"" + image.name + '"';
    are_alike &= image.shape.size.width == best.shape.size.width &&
                 image.shape.size.height == best.shape.size.height;
  }
  if (rivals.empty()) return std::move(best);
  remarks.assumptions.insert("no image is shown, since it could be any of \"" + best.name + '"' +
                             rivals + " (--image)");
  best.picture.reset();
  return are_alike ? std::optional(std::move(best)) : std::nullopt;
}

}  // namespace run
