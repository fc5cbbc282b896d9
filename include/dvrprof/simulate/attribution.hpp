// The maps that add up: time and traffic. A walk over each pass gives them as weights, in a unit of
// its own (see prices.hpp). This file turns the weights into picoseconds and bytes.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/pixel_map.hpp"
#include "dvrprof/trace/labels.hpp"

namespace dvrprof::detail {

constexpr double picoseconds_per_second = 1e12;

inline u64 sum_of(const PixelMap& map) {
  u64 sum = 0;
  MapPages::for_each_nonzero(map, [&](u64 /*pixel*/, u64 count) { sum += count; });
  return sum;
}

/// A map of `total` in proportion to the weights, which add up to `whole`. Fractions go to the next
/// element, so the sum is exact.
inline PixelMap scale_weights(const PixelMap& weights, u64 whole, double total) {
  PixelMap map(weights.size());
  u64 taken = 0, given = 0;
  MapPages::for_each_nonzero(weights, [&](u64 element, u64 weight) {
    taken += weight;
    const auto due = static_cast<u64>(
        std::llround(total * (static_cast<double>(taken) / static_cast<double>(whole))));
    map.set(element, due - std::exchange(given, due));
  });
  return map;
}

/// Divides each element of a map among parts, in whole numbers that add up to that element. A
/// part's rounding error is carried to its next element, so it does not grow with the frame.
class Apportioner {
 public:
  /// `weights` are those of the parts that have maps, and `whole` has all parts together. `scale`
  /// is the amount for one unit of weight.
  Apportioner(const PixelMap& whole, std::vector<const PixelMap*> weights, double scale)
      : whole_(whole),
        weights_(std::move(weights)),
        scale_(scale),
        here_(weights_.size() + 1),
        owed_(weights_.size() + 1) {}

  /// Calls give(part, element, amount) for each part that has a map.
  template <class Give>
  void divide(const PixelMap& amounts, const Give& give) {
    const std::size_t rest = weights_.size();  // stands for all parts that have no map
    MapPages::for_each_nonzero(whole_, [&](u64 element, u64 weight) {
      here_[rest] = weight;
      for (std::size_t i = 0; i < rest; ++i) here_[rest] -= here_[i] = (*weights_[i])[element];
      const std::size_t largest = std::max_element(here_.begin(), here_.end()) - here_.begin();
      u64 left = amounts[element];
      // The largest part comes last, and takes what the others' rounding has left.
      for (std::size_t turn = 1; turn <= here_.size(); ++turn) {
        const std::size_t i = largest + turn - (largest + turn > rest ? here_.size() : 0);
        if (here_[i] == 0) continue;
        owed_[i] += scale_ * static_cast<double>(here_[i]);
        const u64 amount =
            i == largest ? left : std::min(left, static_cast<u64>(std::max(0.0, owed_[i] + 0.5)));
        owed_[i] -= static_cast<double>(amount);
        left -= amount;
        if (i != rest) give(i, element, amount);
      }
    });
  }

 private:
  const PixelMap& whole_;
  std::vector<const PixelMap*> weights_;
  double scale_;
  std::vector<u64> here_;
  std::vector<double> owed_;
};

/// Where the walk counts what has no pixel, in one array for each pass.
struct UnmappedLayout {
  u32 allocations, sites, blocks;

  /// The active lanes of its loads.
  DVRPROF_DETAIL_HD constexpr u32 of_allocation(u32 allocation) const { return allocation; }
  /// The active lanes of a branch or a loop, or what was added to a counter.
  DVRPROF_DETAIL_HD constexpr u32 of_site(u32 site) const { return allocations + site; }
  /// The active lanes of a block of code.
  DVRPROF_DETAIL_HD constexpr u32 of_block(u32 block) const { return of_site(sites) + 2 * block; }
  /// The executions of a block in which no active lane had a pixel.
  DVRPROF_DETAIL_HD constexpr u32 of_whole_block(u32 block) const { return of_block(block) + 1; }
  constexpr u32 size() const { return of_block(blocks); }
};

/// Time and traffic by pixel. In each element, the maps of lines never add up to more than the map
/// `cost`, and to just that if all lines have maps. So it is with buffers, scopes and passes.
struct Attribution {
  /// The first maps. Those of single parts follow, and then two for each allocation.
  static constexpr u32 cost = 0, idle = 1;
  static constexpr u32 no_map = 32;  ///< For a part that has none. There are fewer maps of time.

  /// What had no pixel in one pass.
  struct Unmapped {
    double seconds = 0;
    std::map<u32, u64> amounts;  ///< By the number of the map that leaves them out, in its unit.
    std::map<u32, u64> counts;   ///< By an index of UnmappedLayout.
  };

  /// In picoseconds or bytes. Each has Replay::map_size elements.
  std::vector<PixelMap> maps;
  u32 time_maps = 2;
  // The numbers of the maps of the most expensive parts.
  std::map<InlinedLine, u32> lines;
  std::map<std::string, u32> scopes;
  std::map<u32, u32> buffers;
  std::map<u32, PixelMap> passes;  ///< The maps of the most expensive passes.
  std::vector<double> seconds;     ///< For each map of time, with what has no pixel.
  std::vector<Unmapped> unmapped;  ///< By pass.
  u64 digest = 0;                  ///< The sum of digest_of() over all loads.

  /// That of the bytes from L2. The next is that of the bytes from DRAM.
  u32 of_traffic(u32 allocation) const { return time_maps + 2 * allocation; }

  /// For a walk. Each map has one more element, for what has no pixel.
  std::vector<PixelMap> blank_weights() const {
    std::vector<PixelMap> weights(maps.size(), PixelMap(maps[cost].size() + 1));
    return weights;
  }

  /// Divides a pass's time in proportion to the weights that its walk has given.
  void add_time(u32 pass, double pass_seconds, const std::vector<PixelMap>& weights) {
    const PixelMap& all = weights[cost];
    const u64 whole = sum_of(all);
    const auto seconds_of = [&](u64 weight) {
      return pass_seconds * (static_cast<double>(weight) / static_cast<double>(whole));
    };
    unmapped[pass].seconds = whole == 0 ? pass_seconds : seconds_of(all[all.size() - 1]);
    if (whole == 0) return;
    const double total = pass_seconds * picoseconds_per_second;
    const PixelMap amounts = scale_weights(all, whole, total);
    add_amounts(pass, cost, amounts);
    add_amounts(pass, idle, scale_weights(weights[idle], whole, total / warp_size));

    const auto divide_among = [&](const auto& parts) {
      std::vector<u32> numbers;
      std::vector<const PixelMap*> own;
      for (const auto& part : parts) {
        const u64 weight = sum_of(weights[part.second]);
        if (weight == 0) continue;
        seconds[part.second] += seconds_of(weight);
        numbers.push_back(part.second);
        own.push_back(&weights[part.second]);
      }
      if (own.empty()) return;
      Apportioner(all, own, total / static_cast<double>(whole))
          .divide(amounts, [&](std::size_t i, u64 element, u64 amount) {
            add(pass, numbers[i], element, amount);
          });
    };
    divide_among(lines);
    divide_among(buffers);
    divide_among(scopes);
    if (const auto own = passes.find(pass); own != passes.end()) {
      MapPages::for_each_nonzero(amounts, [&](u64 element, u64 amount) {
        if (element < own->second.size()) own->second.set(element, amount);
      });
    }
  }

  /// The same for the bytes of one map of traffic.
  void add_traffic(u32 pass, u32 map, u64 bytes, const std::vector<PixelMap>& weights) {
    add_amounts(pass, map,
                scale_weights(weights[map], sum_of(weights[map]), static_cast<double>(bytes)));
  }

 private:
  void add(u32 pass, u32 map, u64 element, u64 amount) {
    if (element < maps[map].size()) {
      maps[map].add(element, amount);
    } else if (amount != 0) {
      unmapped[pass].amounts[map] = amount;
    }
  }

  void add_amounts(u32 pass, u32 map, const PixelMap& amounts) {
    MapPages::for_each_nonzero(amounts,
                               [&](u64 element, u64 amount) { add(pass, map, element, amount); });
  }
};

}  // namespace dvrprof::detail
