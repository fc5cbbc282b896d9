// The maps of a compact report. docs/report.md describes the form.
#pragma once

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

/// Each value, as often as its element of `repeats` says. One element stands for all.
struct Runs {
  PackedArray values, repeats;
};

/// Lists the pixels that are not zero: the step from the one before, or from -1, and the count.
struct PackedMap {
  Runs steps, counts;
};

class MapPacker {
 public:
  PackedMap pack(const PixelMap& map) {
    std::vector<u64> steps, counts;
    u64 after = 0;
    MapPages::for_each_nonzero(map, [&](u64 pixel, u64 count) {
      // Listing a zero now and then keeps every step within a byte.
      for (; pixel - after >= 255; after += 255) {
        steps.push_back(255);
        counts.push_back(0);
      }
      steps.push_back(pixel + 1 - after);
      counts.push_back(count);
      after = pixel + 1;
    });
    return {store_runs(steps), store_runs(counts)};
  }

  const std::string& data() const { return data_; }

 private:
  static u32 width_of(const std::vector<u64>& numbers) {
    u64 bits = 1;
    for (const u64 number : numbers) bits |= number;
    return static_cast<u32>(MapPages::bytes_for(bits));
  }

  Runs store_runs(const std::vector<u64>& numbers) {
    std::vector<u64> values, repeats;
    for (const u64 number : numbers) {
      if (!values.empty() && values.back() == number && repeats.back() < 255) {
        ++repeats.back();
      } else {
        values.push_back(number);
        repeats.push_back(1);
      }
    }
    const u32 width = width_of(values);
    if (values.size() * (width + 1) < numbers.size() * width)
      return {store(values), store(repeats)};
    return {store(numbers), store({1})};
  }

  /// Equal arrays are stored once. The maps of one allocation mostly have the same steps.
  PackedArray store(const std::vector<u64>& numbers) {
    const u32 width = width_of(numbers);
    std::string bytes(numbers.size() * width, 0);
    for (std::size_t i = 0; i < numbers.size(); ++i)
      std::memcpy(&bytes[i * width], &numbers[i], width);
    u64& offset = offsets_.try_emplace(std::hash<std::string>()(bytes), data_.size()).first->second;
    if (data_.compare(offset, bytes.size(), bytes) != 0) {
      offset = data_.size();
      data_ += bytes;
    }
    return {width, numbers.size(), offset};
  }

  std::string data_;
  std::unordered_map<std::size_t, u64> offsets_;  ///< By the hash of the bytes.
};

/// Its arrays must lie within `data`.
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

/// Fills a map of zeros. Returns false unless each step has a count, and leads to a later pixel.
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
