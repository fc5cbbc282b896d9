#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <vector>

namespace dvrprof {

namespace detail {
struct MapPages;
struct PackedMap;
}  // namespace detail

/// A count for each pixel: row-major, with row 0 on top.
///
/// Counts have 64 bits, but each page of pixels is stored as narrowly as its largest count allows,
/// and not at all while it is zero. A 4K frame has some hundred maps, and few large counts.
class PixelMap {
 public:
  using value_type = std::uint64_t;
  static constexpr std::size_t page_pixels = 1024;

  class const_iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = std::uint64_t;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = std::uint64_t;

    const_iterator() = default;
    const_iterator(const PixelMap* map, std::size_t pixel) : map_(map), pixel_(pixel) {}
    reference operator*() const { return (*map_)[pixel_]; }
    const_iterator& operator++() { return *this = {map_, pixel_ + 1}; }
    const_iterator operator++(int) { return {map_, pixel_++}; }
    bool operator==(const const_iterator& other) const { return pixel_ == other.pixel_; }
    bool operator!=(const const_iterator& other) const { return pixel_ != other.pixel_; }

   private:
    const PixelMap* map_ = nullptr;
    std::size_t pixel_ = 0;
  };

  PixelMap() = default;
  explicit PixelMap(std::size_t pixels, value_type count = 0)
      : size_(pixels), pages_((pixels + page_pixels - 1) / page_pixels) {
    for (std::size_t pixel = 0; count != 0 && pixel < pixels; ++pixel) set(pixel, count);
  }
  PixelMap(std::initializer_list<value_type> counts) {
    for (const value_type count : counts) push_back(count);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size_}; }

  value_type operator[](std::size_t pixel) const {
    return read(pages_[pixel / page_pixels], pixel % page_pixels);
  }

  /// Threads may set or add at once, each in pages of its own.
  void set(std::size_t pixel, value_type count) {
    Page& page = pages_[pixel / page_pixels];
    if (bytes_for(count) * page_pixels > page.size()) widen(page, bytes_for(count));
    write(page, pixel % page_pixels, count);
  }
  void add(std::size_t pixel, value_type count) {
    if (count == 0) return;
    Page& page = pages_[pixel / page_pixels];
    bool fits = false;
    with_type(page, [&](auto narrow) {
      unsigned char* const at = &page[pixel % page_pixels * sizeof narrow];
      std::memcpy(&narrow, at, sizeof narrow);
      const value_type sum = narrow + count;
      narrow = static_cast<decltype(narrow)>(sum);
      fits = narrow == sum;
      if (fits) std::memcpy(at, &narrow, sizeof narrow);
    });
    if (!fits) add_and_widen(pixel, count);
  }
  void push_back(value_type count) {
    if (size_ % page_pixels == 0) pages_.emplace_back();
    set(size_++, count);
  }

  bool operator==(const PixelMap& other) const {
    return size_ == other.size_ && std::equal(begin(), end(), other.begin());
  }
  bool operator!=(const PixelMap& other) const { return !(*this == other); }

 private:
  friend struct detail::MapPages;
  using Page = std::vector<unsigned char>;

  static constexpr std::size_t bytes_for(value_type count) {
    return count == 0 ? 0 : count >> 8 == 0 ? 1 : count >> 16 == 0 ? 2 : count >> 32 == 0 ? 4 : 8;
  }

  /// Calls visit with a zero of the page's type, unless the page is empty.
  template <class Visit>
  static void with_type(const Page& page, const Visit& visit) {
    const std::size_t bytes = page.size() / page_pixels;
    if (bytes == 1) return visit(std::uint8_t{});
    if (bytes == 2) return visit(std::uint16_t{});
    if (bytes == 4) return visit(std::uint32_t{});
    if (bytes == 8) visit(std::uint64_t{});
  }

  static value_type read(const Page& page, std::size_t index) {
    value_type count = 0;
    with_type(page, [&](auto narrow) {
      std::memcpy(&narrow, &page[index * sizeof narrow], sizeof narrow);
      count = narrow;
    });
    return count;
  }

  static void write(Page& page, std::size_t index, value_type count) {
    with_type(page, [&](auto narrow) {
      narrow = static_cast<decltype(narrow)>(count);
      std::memcpy(&page[index * sizeof narrow], &narrow, sizeof narrow);
    });
  }

  __attribute__((noinline)) void add_and_widen(std::size_t pixel, value_type count) {
    set(pixel, (*this)[pixel] + count);
  }

  __attribute__((noinline)) static void widen(Page& page, std::size_t bytes) {
    Page wider(bytes * page_pixels);
    for (std::size_t i = 0; !page.empty() && i < page_pixels; ++i) write(wider, i, read(page, i));
    page.swap(wider);
  }

  std::size_t size_ = 0;
  std::vector<Page> pages_;
  std::vector<std::shared_ptr<const detail::PackedMap>> packed_;  ///< See MapPages::packed().
};

namespace detail {

/// A map's storage, for code that moves whole pages. A page holds 0, 1, 2, 4 or 8 bytes a pixel.
struct MapPages {
  static std::vector<PixelMap::Page>& of(PixelMap& map) { return map.pages_; }
  static const std::vector<PixelMap::Page>& of(const PixelMap& map) { return map.pages_; }

  static constexpr std::size_t bytes_for(std::uint64_t count) { return PixelMap::bytes_for(count); }

  /// The terms that the map is the sum of, besides its pages. Only the command's readers leave any,
  /// when they are asked to, and the map's own functions do not see them.
  static auto& packed(PixelMap& map) { return map.packed_; }
  static const auto& packed(const PixelMap& map) { return map.packed_; }

  using PageCounts = std::array<std::uint64_t, PixelMap::page_pixels>;

  /// The page must not be empty.
  static void load(const PixelMap::Page& page, PageCounts& counts) {
    PixelMap::with_type(page, [&](auto count) {
      const unsigned char* const bytes = page.data();
      for (std::size_t i = 0; i < counts.size(); ++i) {
        std::memcpy(&count, bytes + i * sizeof count, sizeof count);
        counts[i] = count;
      }
    });
  }

  static void store(const PageCounts& counts, PixelMap::Page& page) {
    std::uint64_t bits = 0;
    for (const std::uint64_t count : counts) bits |= count;
    page.resize(bytes_for(bits) * counts.size());
    PixelMap::with_type(page, [&](auto zero) {
      std::array<decltype(zero), PixelMap::page_pixels> narrow;  // NOLINT(*-member-init)
      std::copy(counts.begin(), counts.end(), narrow.begin());
      std::memcpy(page.data(), narrow.data(), sizeof narrow);
    });
  }

  /// Calls visit(pixel, count), in the order of the pixels.
  template <class Visit>
  static void for_each_nonzero(const PixelMap& map, const Visit& visit) {
    for (std::size_t first = 0; first < map.size(); first += PixelMap::page_pixels) {
      const PixelMap::Page& page = map.pages_[first / PixelMap::page_pixels];
      const std::size_t pixels = std::min(PixelMap::page_pixels, map.size() - first);
      PixelMap::with_type(page, [&](auto count) {
        for (std::size_t i = 0; i < pixels; ++i) {
          std::memcpy(&count, &page[i * sizeof count], sizeof count);
          if (count != 0) visit(first + i, count);
        }
      });
    }
  }

  static std::size_t bytes_of(const PixelMap& map) {
    std::size_t bytes = map.pages_.size() * sizeof(PixelMap::Page);
    for (const PixelMap::Page& page : map.pages_) bytes += page.size();
    return bytes;
  }

  /// Pixels that it adds are zero, unless the map was longer before.
  static void resize(PixelMap& map, std::size_t pixels) {
    map.size_ = pixels;
    map.pages_.resize((pixels + PixelMap::page_pixels - 1) / PixelMap::page_pixels);
  }
};

}  // namespace detail
}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
