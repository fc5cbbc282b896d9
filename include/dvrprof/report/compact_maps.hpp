// The maps of a compact report. docs/report.md describes the form.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dvrprof/detail/config.hpp"
#include "dvrprof/pixel_map.hpp"

namespace dvrprof::detail {

/// Unsigned little-endian numbers in the data that follows the JSON.
struct PackedArray {
  u32 width;  ///< In bytes: 1, 2, 4 or 8.
  u64 count, offset;

  u64 at(const char* data, u64 index) const {
    const char* const bytes = data + offset + index * width;
    const auto read = [bytes](auto number) -> u64 {
      std::memcpy(&number, bytes, sizeof number);
      return number;
    };
    return width == 1   ? read(u8{})
           : width == 2 ? read(std::uint16_t{})
           : width == 4 ? read(u32{})
                        : read(u64{});
  }
};

/// A run-length coded sequence: values[i] occurs repeats[i] times in a row. If `repeats` has only
/// one element, that count applies to every value.
struct Runs {
  PackedArray values, repeats;

  /// Calls visit(value, repeats) for each run.
  template <class Visit>
  void for_each(const char* data, const Visit& visit) const {
    for (u64 i = 0; i < values.count; ++i)
      visit(values.at(data, i), repeats.at(data, repeats.count == 1 ? 0 : i));
  }
};

/// A sparse map. For each listed pixel: its distance from the previous one (or -1), and its count.
struct PackedMap {
  Runs steps, counts;
  std::shared_ptr<const std::string> data;  ///< What the arrays' offsets are in.

  /// Whether steps and counts pair up, and no step is 0 or leads past that many pixels.
  bool fits(u64 pixels) const {
    // Anything above `pixels` is too much, so numbers are cut there and the sums cannot overflow.
    const auto cut = [&](u64 number) { return std::min(number, pixels + 1); };
    u64 end = 0, listed = 0, counted = 0;
    bool has_zero = false;
    steps.for_each(data->data(), [&](u64 step, u64 repeats) {
      has_zero |= step == 0 && repeats != 0;
      end += cut(cut(step) * cut(repeats));
      listed += cut(repeats);
    });
    counts.for_each(data->data(), [&](u64 /*count*/, u64 repeats) { counted += cut(repeats); });
    return !has_zero && end <= pixels && listed == counted;
  }
};

/// The sum of a map's counts, with those of its packed terms.
inline double sum_of(const PixelMap& map) {
  double sum = 0;
  MapPages::for_each_nonzero(map,
                             [&](u64 /*pixel*/, u64 count) { sum += static_cast<double>(count); });
  for (const auto& term : MapPages::packed(map)) {
    term->counts.for_each(term->data->data(), [&](u64 count, u64 repeats) {
      sum += static_cast<double>(count) * static_cast<double>(repeats);
    });
  }
  return sum;
}

/// Packs maps one after another, and collects their arrays.
class MapPacker {
 public:
  /// Leaves out the map's packed terms.
  PackedMap pack(const PixelMap& map) {
    // Reuse the buffers' capacity between maps: allocating fresh pages costs more than packing.
    steps_.clear();
    counts_.clear();
    MapPages::PageCounts page;
    u64 after = 0;
    for (u64 first = 0; first < map.size(); first += page.size()) {
      const auto& stored = MapPages::of(map)[first / page.size()];
      if (stored.empty()) continue;
      MapPages::load(stored, page);
      const u64 pixels = std::min<u64>(page.size(), map.size() - first);
      for (u64 i = 0, end = 0; i < pixels; i = end) {
        for (end = i + 1; end < pixels && page[end] == page[i];) ++end;
        if (page[i] == 0) continue;
        // Bridge a gap of 255 pixels or more with zero counts, so that every step fits in a byte.
        if (const u64 bridges = (first + i - after) / 255; bridges != 0) {
          steps_.add(255, bridges);
          counts_.add(0, bridges);
          after += 255 * bridges;
        }
        if (first + i != after) steps_.add(first + i + 1 - after, 1);
        steps_.add(1, end - i - (first + i != after ? 1 : 0));
        counts_.add(page[i], end - i);
        after = first + end;
      }
    }
    return {store_runs(steps_), store_runs(counts_), data_};
  }

  const std::string& data() const { return *data_; }

 private:
  /// Collects numbers in runs of at most 255.
  struct RunWriter {
    std::vector<u64> values;
    std::string repeats;
    u64 count = 0, bits = 1;
    u64 value = 0, length = 0;  ///< The run that has not ended.

    void clear() {
      values.clear();
      repeats.clear();
      count = length = 0;
      bits = 1;
    }
    void add(u64 number, u64 times) {
      if (number != value && times != 0) end_run(), value = number;
      length += times;
    }
    void end_run() {
      count += length;
      bits |= length != 0 ? value : 0;
      for (; length != 0; length -= std::min<u64>(length, 255)) {
        values.push_back(value);
        repeats.push_back(static_cast<char>(std::min<u64>(length, 255)));
      }
    }
  };

  /// Stores the numbers as narrowly as they allow, with run lengths if those make them smaller.
  Runs store_runs(RunWriter& runs) {
    runs.end_run();
    const std::size_t width = MapPages::bytes_for(runs.bits);
    const bool has_runs = runs.values.size() * (width + 1) < runs.count * width;
    const std::size_t bytes = (has_runs ? runs.values.size() : runs.count) * width;
    narrow_.resize(std::max(narrow_.size(), bytes + sizeof(u64)));
    char* next = narrow_.data();
    for (std::size_t i = 0; i < runs.values.size(); ++i) {
      // Always copy 8 bytes, which is fast. The next number overwrites those beyond `width`.
      for (u32 left = has_runs ? 1 : static_cast<u8>(runs.repeats[i]); left != 0;
           --left, next += width)
        std::memcpy(next, &runs.values[i], sizeof(u64));
    }
    return {store({narrow_.data(), bytes}, width),
            store(has_runs ? std::string_view(runs.repeats) : "\1", 1)};
  }

  /// Appends an array to `data_`, or reuses an equal one: an allocation's maps often share `steps`.
  PackedArray store(std::string_view bytes, std::size_t width) {
    const std::size_t hash = std::hash<std::string_view>()(bytes);
    u64& offset = offsets_.try_emplace(hash, data_->size()).first->second;
    if (data_->compare(offset, bytes.size(), bytes) != 0) {
      offset = data_->size();
      *data_ += bytes;
    }
    return {static_cast<u32>(width), bytes.size() / width, offset};
  }

  std::shared_ptr<std::string> data_ = std::make_shared<std::string>();
  std::unordered_map<std::size_t, u64> offsets_;  ///< Offsets in `data_`, by hash of the bytes.
  RunWriter steps_, counts_;
  std::string narrow_;
};

/// Unpacks into a zeroed map, which it must fit.
inline void unpack_map(const PackedMap& packed, PixelMap& map) {
  const char* const data = packed.data->data();
  const Runs& steps = packed.steps;
  MapPages::PageCounts page{};
  u64 first = 0, after = 0;  // the page's first pixel, and the one after the last that is listed
  u64 next_step = 0, step = 0, steps_left = 0;
  const auto store_page = [&] { MapPages::store(page, MapPages::of(map)[first / page.size()]); };
  packed.counts.for_each(data, [&](u64 count, u64 left) {
    while (left != 0) {
      for (; steps_left == 0; ++next_step) {
        step = steps.values.at(data, next_step);
        steps_left = steps.repeats.at(data, steps.repeats.count == 1 ? 0 : next_step);
      }
      const u64 pixel = after + step - 1;
      if (pixel - first >= page.size()) {
        store_page();
        page.fill(0);
        first = pixel - pixel % page.size();
      }
      const u64 taken = step == 1 ? std::min({left, steps_left, first + page.size() - pixel}) : 1;
      std::fill_n(&page[pixel - first], taken, count);
      after = pixel + taken;
      left -= taken;
      steps_left -= taken;
    }
  });
  store_page();
}

}  // namespace dvrprof::detail
