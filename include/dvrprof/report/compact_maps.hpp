// The maps of a compact report. docs/report.md describes the form.
#pragma once

#include <algorithm>
#include <cstring>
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

  u64 at(std::string_view data, u64 index) const {
    u64 number = 0;
    const char* const bytes = data.data() + offset + index * width;
    for (u32 i = 0; i < width; ++i) number |= u64{static_cast<u8>(bytes[i])} << 8 * i;
    return number;
  }
};

/// A run-length coded sequence: values[i] occurs repeats[i] times in a row. If `repeats` has only
/// one element, that count applies to every value.
struct Runs {
  PackedArray values, repeats;
};

/// A sparse map. For each listed pixel: its distance from the previous one (or -1), and its count.
struct PackedMap {
  Runs steps, counts;
};

/// Packs maps one after another, and collects their arrays.
class MapPacker {
 public:
  PackedMap pack(const PixelMap& map) {
    // Reuse the buffers' capacity between maps: allocating fresh pages costs more than packing.
    steps_.clear();
    counts_.clear();
    u64 after = 0, bits = 1;
    MapPages::for_each_nonzero(map, [&](u64 pixel, u64 count) {
      // Bridge a gap of 255 pixels or more with zero counts, so that every step fits in a byte.
      for (; pixel - after >= 255; after += 255) {
        steps_.push_back(255);
        counts_.push_back(0);
      }
      steps_.push_back(pixel + 1 - after);
      counts_.push_back(count);
      bits |= count;
      after = pixel + 1;
    });
    return {store_runs(steps_, 1), store_runs(counts_, MapPages::bytes_for(bits))};
  }

  const std::string& data() const { return data_; }

 private:
  /// Stores the numbers in `width` bytes each, with run lengths if those make them smaller.
  Runs store_runs(const std::vector<u64>& numbers, std::size_t width) {
    const std::size_t count = numbers.size();
    values_.resize(std::max(values_.size(), count * width + sizeof(u64)));
    repeats_.resize(std::max(repeats_.size(), count));
    char *const values = values_.data(), *const repeats = repeats_.data();
    const u64* const in = numbers.data();
    // Always copy 8 bytes, which is fast. The next number overwrites those beyond `width`.
    const auto put = [=](std::size_t index, u64 number) {
      std::memcpy(values + index * width, &number, sizeof number);
    };
    std::size_t runs = 0;
    for (std::size_t i = 0, length = 0; i < count; ++i) {
      // Extend or start the run without a branch, since the CPU could not predict one here.
      const std::size_t goes_on = i != 0 && length < 255 ? in[i] == in[i - 1] : 0;
      runs += 1 - goes_on;
      length = length * goes_on + 1;
      put(runs - 1, in[i]);
      repeats[runs - 1] = static_cast<char>(length);
    }
    if (runs * (width + 1) < count * width)
      return {store({values, runs * width}, width), store({repeats, runs}, 1)};
    for (std::size_t i = 0; i < count; ++i) put(i, in[i]);
    return {store({values, count * width}, width), store("\1", 1)};
  }

  /// Appends an array to `data_`, or reuses an equal one: an allocation's maps often share `steps`.
  PackedArray store(std::string_view bytes, std::size_t width) {
    const std::size_t hash = std::hash<std::string_view>()(bytes);
    u64& offset = offsets_.try_emplace(hash, data_.size()).first->second;
    if (data_.compare(offset, bytes.size(), bytes) != 0) {
      offset = data_.size();
      data_ += bytes;
    }
    return {static_cast<u32>(width), bytes.size() / width, offset};
  }

  std::string data_;
  std::unordered_map<std::size_t, u64> offsets_;  ///< Offsets in `data_`, by hash of the bytes.
  std::vector<u64> steps_, counts_;
  std::string values_, repeats_;
};

/// Reads the values of some Runs in order. Their arrays must lie within `data`.
class RunReader {
 public:
  RunReader(const Runs& runs, std::string_view data) : runs_(runs), data_(data) {}

  /// Returns false at the end.
  bool next(u64& value) {
    while (left_ == 0) {
      if (index_ == runs_.values.count) return false;
      left_ = runs_.repeats.at(data_, runs_.repeats.count == 1 ? 0 : index_);
      value_ = runs_.values.at(data_, index_++);
    }
    --left_;
    value = value_;
    return true;
  }

 private:
  Runs runs_;
  std::string_view data_;
  u64 index_ = 0, left_ = 0, value_ = 0;
};

/// Unpacks into a zeroed map. Returns false if steps and counts do not pair up, or if a step is 0
/// or leads past the end of the map.
inline bool unpack_map(const PackedMap& packed, std::string_view data, PixelMap& map) {
  RunReader steps(packed.steps, data), counts(packed.counts, data);
  u64 after = 0, step = 0, count = 0;
  while (steps.next(step)) {
    if (!counts.next(count) || step - 1 >= map.size() - after) return false;
    after += step;
    if (count != 0) map.set(after - 1, count);
  }
  return !counts.next(count);
}

}  // namespace dvrprof::detail
