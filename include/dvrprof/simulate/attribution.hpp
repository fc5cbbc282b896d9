// The maps that add up: time and traffic. A walk over each pass gives them as weights, in a unit of
// its own (see prices.hpp). This file turns the weights into picoseconds and bytes.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "dvrprof/pixel_map.hpp"
#include "dvrprof/trace/code.hpp"

namespace dvrprof::detail {

constexpr double picoseconds_per_second = 1e12;

/// Turns the weights of one map, element by element, into whole numbers that add up to a total.
/// Each element's rounding error is carried to the next.
class Scaler {
 public:
  Scaler() = default;
  /// Scales so that weights that sum to `whole` give `total`. `before` is the sum of the weights
  /// ahead of the first element.
  DVRPROF_DETAIL_HD Scaler(double total, u64 whole, u64 before)
      : total_(total), whole_(static_cast<double>(whole)), taken_(before), given_(due()) {}

  /// A Scaler with the same factor that starts after weights that sum to `before`.
  DVRPROF_DETAIL_HD Scaler after(u64 before) const {
    Scaler other = *this;
    other.taken_ = before;
    other.given_ = other.due();
    return other;
  }

  DVRPROF_DETAIL_HD u64 taken() const { return taken_; }

  /// Returns the next element's amount, which it keeps between `least` and `most`.
  DVRPROF_DETAIL_HD u64 take(u64 weight, u64 least = 0, u64 most = ~0ULL) {
    taken_ += weight;
    const u64 all = due(), owed = all > given_ + least ? all - given_ : least;
    const u64 amount = owed < most ? owed : most;
    given_ += amount;
    return amount;
  }

 private:
  /// The rounded amount for all weights so far. No floating-point addition follows the product, so
  /// a fused multiply-add cannot make the host's and the GPU's results differ.
  DVRPROF_DETAIL_HD u64 due() const {
    if (taken_ == 0) return 0;
    const double fraction = static_cast<double>(static_cast<long long>(taken_)) / whole_;
    return (static_cast<long long>(2 * total_ * fraction) + 1) / 2;
  }

  double total_, whole_;
  u64 taken_, given_;  ///< The sums of the weights and of the amounts so far.
};

/// Divides each element of one page of the map of time among parts, such as lines, in whole
/// picoseconds that add up to the element. A part's rounding error is carried to its next element.
/// Pages depend only on the sums of the weights before them, so a GPU takes all of them at once.
class Apportioner {
 public:
  static constexpr u32 max_parts = 12;

  /// `whole` scales the map of time from the page's start. before(part) is the sum of that part's
  /// weights in earlier pages.
  DVRPROF_DETAIL_ANY_CALLEE
  template <class Before>
  DVRPROF_DETAIL_HD Apportioner(const Scaler& whole, u32 parts, const Before& before)
      : whole_(whole), rest_(parts) {
    u64 rest = whole.taken();
    for (u32 i = 0; i < parts; ++i) {
      scalers_[i] = whole.after(before(i));
      rest -= scalers_[i].taken();
    }
    scalers_[rest_] = whole.after(rest);
  }

  Apportioner for_next_page() const {
    return {whole_, rest_, [&](u32 part) { return scalers_[part].taken(); }};
  }

  /// Divides the next element, of total `weight`, in proportion to weight_of(part). It calls
  /// give(part, amount) for each part whose weight is not 0.
  DVRPROF_DETAIL_ANY_CALLEE
  template <class WeightOf, class Give>
  DVRPROF_DETAIL_HD void divide(u64 weight, const WeightOf& weight_of, const Give& give) {
    u64 left = whole_.take(weight), weights[max_parts + 1];
    u32 largest = 0;
    for (u32 i = 0; i <= rest_; ++i) {
      weights[i] = i == rest_ ? weight : weight_of(i);
      weight -= weights[i];
      if (weights[i] > weights[largest]) largest = i;
    }
    // The largest part comes last, and takes what the others' rounding has left.
    for (u32 turn = 0, i = largest; turn <= rest_; ++turn) {
      i = i == rest_ ? 0 : i + 1;
      if (weights[i] == 0) continue;
      const u64 amount = scalers_[i].take(weights[i], i == largest ? left : 0, left);
      left -= amount;
      if (i != rest_) give(i, amount);
    }
  }

 private:
  Scaler whole_;
  u32 rest_;  ///< The number of parts. As an index, it stands for all parts that have no map.
  Scaler scalers_[max_parts + 1];
};

/// One pass's maps, numbered as in Attribution. An extra last element holds the work with no pixel.
struct ScaledMaps {
  std::vector<PixelMap> maps;  ///< In picoseconds or bytes.
  std::vector<u64> weights;    ///< For each map, the sum of the weights that it was made from.
  u64 unmapped_weight = 0;     ///< The weight of the last element of Attribution::cost.
};

/// The indices of the array in which a pass's walk counts the work that has no pixel.
struct UnmappedLayout {
  u32 allocations, sites, blocks;

  /// The index that counts the active lanes of an allocation's loads.
  DVRPROF_DETAIL_HD constexpr u32 of_allocation(u32 allocation) const { return allocation; }
  /// The index for a branch's or a loop's active lanes, or for the amount added to a counter.
  DVRPROF_DETAIL_HD constexpr u32 of_site(u32 site) const { return allocations + site; }
  /// The index that counts the active lanes of a block of code.
  DVRPROF_DETAIL_HD constexpr u32 of_block(u32 block) const { return of_site(sites) + 2 * block; }
  /// The index that counts a block's executions in which no active lane had a pixel.
  DVRPROF_DETAIL_HD constexpr u32 of_whole_block(u32 block) const { return of_block(block) + 1; }
  constexpr u32 size() const { return of_block(blocks); }
};

/// Counts the work that has no pixel. In each function `unbound` is the active lanes that have
/// none, and add(field, amount) does the additions.
struct UnmappedCounts {
  UnmappedLayout layout;
  u64* counts;

  /// `head` is the first record of a burst of loads.
  DVRPROF_DETAIL_ANY_CALLEE
  template <class Add>
  DVRPROF_DETAIL_HOT void add_load(const Record& head, u32 allocation, u32 unbound,
                                   const Add& add) const {
    if (unbound != 0)
      add(counts[layout.of_allocation(allocation)], u64{head.parts()} * count_bits(unbound));
  }

  DVRPROF_DETAIL_ANY_CALLEE
  template <class Add>
  DVRPROF_DETAIL_HOT void add_event(const Record& event, u32 unbound, const Add& add) const {
    if (unbound == 0) return;
    if (event.kind() == Kind::executed) {
      add(counts[layout.of_block(Execution::of(event).block)], count_bits(unbound));
      add(counts[layout.of_whole_block(Execution::of(event).block)],
          unbound == event.lanes ? 1 : 0);
    } else if (is_counted_event(event.kind())) {
      add(counts[layout.of_site(event.site())],
          count_bits(unbound) * (event.kind() == Kind::count ? event.payload : 1));
    }
  }
};

/// Time and traffic by pixel. In each element, the maps of lines never add up to more than the map
/// `cost`, and equal it if all lines have maps. The same holds for buffers, scopes and passes.
struct Attribution {
  /// Indices in `maps`. The maps of lines, buffers and scopes follow, then two for each allocation.
  static constexpr u32 cost = 0, idle = 1;
  /// Lines get up to Apportioner::max_parts maps, and buffers and scopes together fewer than that.
  static constexpr u32 max_time_maps = 1 + 2 * Apportioner::max_parts;
  static constexpr u32 no_map = 32;  ///< The number for a part that has no map.

  /// The work of one pass that was done by lanes with no pixel.
  struct Unmapped {
    double seconds = 0;
    std::map<u32, u64> amounts;  ///< By index in `maps`, in that map's unit.
    std::map<u32, u64> counts;   ///< By an index of UnmappedLayout.
  };

  /// The maps, in picoseconds or bytes. Each has Replay::map_size elements.
  std::vector<PixelMap> maps;
  u32 time_maps = 2;
  // The index in `maps` of each of the most expensive lines, scopes and buffers.
  std::map<InlinedLine, u32> lines;
  std::map<std::string, u32> scopes;
  std::map<u32, u32> buffers;
  std::map<u32, PixelMap> passes;  ///< The maps of the most expensive passes.
  std::vector<double> seconds;     ///< By map of a part: its time, unmapped work included.
  std::vector<Unmapped> unmapped;  ///< By pass.
  u64 digest = 0;                  ///< The sum of digest_of() over all loads.

  /// The number of the allocation's map of bytes from L2. The next map has the bytes from DRAM.
  u32 of_traffic(u32 allocation) const { return time_maps + 2 * allocation; }

  /// The first map of lines, of buffers and of scopes, and the end of those of scopes.
  std::array<u32, 4> part_groups() const {
    const auto end_of_lines = static_cast<u32>(idle + 1 + lines.size());
    return {idle + 1, end_of_lines, end_of_lines + static_cast<u32>(buffers.size()), time_maps};
  }

  /// The map whose sum of weights `map` is scaled by: `cost` for `idle`, and otherwise itself.
  DVRPROF_DETAIL_HD static constexpr u32 whole_of(u32 map) { return map == idle ? u32{cost} : map; }

  void add_pass(u32 pass, double pass_seconds, ScaledMaps scaled) {
    const u64 whole = scaled.weights[cost];
    const auto seconds_of = [&](u64 weight) {
      return pass_seconds * (static_cast<double>(weight) / static_cast<double>(whole));
    };
    unmapped[pass].seconds = whole == 0 ? pass_seconds : seconds_of(scaled.unmapped_weight);
    for (u32 map = 0; map < maps.size(); ++map) {
      if (scaled.weights[map] == 0) continue;
      if (map > idle && map < time_maps) seconds[map] += seconds_of(scaled.weights[map]);
      PixelMap &sums = maps[map], &amounts = scaled.maps[map];
      if (const u64 amount = amounts[sums.size()]) unmapped[pass].amounts[map] = amount;
      amounts.set(sums.size(), 0);
      MapPages::resize(amounts, sums.size());
      if (map == cost && passes.count(pass) != 0) passes[pass] = amounts;
      // Only the pages that an earlier pass has used need additions. The others are moved.
      for (std::size_t i = 0; i < MapPages::of(sums).size(); ++i) {
        if (MapPages::of(sums)[i].empty()) MapPages::of(sums)[i].swap(MapPages::of(amounts)[i]);
      }
      MapPages::for_each_nonzero(amounts,
                                 [&](u64 element, u64 amount) { sums.add(element, amount); });
    }
  }
};

}  // namespace dvrprof::detail
