#include "harness/sums.hpp"

#include <cmath>
#include <dvrprof/report/sum.hpp>
#include <numeric>
#include <vector>

namespace testing {
namespace {

using dvrprof::UnmappedCount;

double total_of_map(const dvrprof::PixelMap& map) {
  return std::accumulate(map.begin(), map.end(), 0.0);
}

template <class Test>
double unmapped_where(const Counts& counts, const std::string& of, const Test& test) {
  double sum = 0;
  for (const UnmappedCount& part : value_of(counts.unmapped_counts))
    sum += part.of == of && test(part) ? double(part.count) : 0;
  return sum;
}

/// Each pass rounds to whole picoseconds, and prices have a limited precision.
void check_close(const Counts& counts, double picoseconds, double seconds) {
  const double rounding = 16 * double(counts.launches.size());
  CAPTURE(picoseconds);
  CHECK(std::abs(picoseconds - seconds * 1e12) <= rounding + 1e-5 * picoseconds);
}

/// unmapped(part) is in picoseconds.
template <class Part, class Unmapped>
void check_parts(const Counts& counts, const char* kind, const std::vector<Part>& parts,
                 const Unmapped& unmapped) {
  INFO(std::string(kind));
  const dvrprof::PixelMap& frame = counts.pixels.cost;
  std::vector<std::uint64_t> sums(frame.size());
  double seconds = 0;
  bool all_have_maps = true;
  for (const Part& part : parts) {
    seconds += part.seconds;
    const dvrprof::PixelMap& map = part.pixels.cost;
    all_have_maps &= !map.empty() || part.seconds * 1e12 < 1e-3;
    if (map.empty()) continue;
    REQUIRE(map.size() == frame.size());
    check_close(counts, total_of_map(map) + unmapped(part), part.seconds);
    for (std::size_t pixel = 0; pixel < map.size(); ++pixel) sums[pixel] += map[pixel];
  }
  check_close(counts, seconds * 1e12, value_of(counts.cost).seconds);
  std::size_t above = 0, below = 0;
  for (std::size_t pixel = 0; pixel < frame.size(); ++pixel) {
    above += sums[pixel] > frame[pixel] ? 1 : 0;
    below += sums[pixel] < frame[pixel] ? 1 : 0;
  }
  CHECK(above == 0);
  if (all_have_maps) CHECK(below == 0);
}

void check_traffic(const Counts& folded) {
  for (const dvrprof::AllocationReport& part : folded.allocations) {
    CAPTURE(part.name);
    const auto is_its = [&](const UnmappedCount& count) { return count.name == part.name; };
    const dvrprof::Totals& loads = part.totals;
    CHECK(total_of_map(part.pixels.l2_bytes) + unmapped_where(folded, "l2_bytes", is_its) ==
          32 * double(loads.sectors - loads.l1_hits));
    CHECK(total_of_map(part.pixels.dram_bytes) + unmapped_where(folded, "dram_bytes", is_its) ==
          32 * double(loads.dram_sectors));
  }
}

}  // namespace

void check_parts_add_up(const Counts& counts) {
  using dvrprof::detail::InlinedLine;
  const dvrprof::CostReport cost = value_of(counts.cost);
  check_close(counts, total_of_map(counts.pixels.cost) + cost.unmapped_seconds * 1e12,
              cost.seconds);
  const auto by_name = [&](const char* of) {
    return [&counts, of](const dvrprof::NamedCost& part) {
      return unmapped_where(counts, of, [&](const auto& count) { return count.name == part.name; });
    };
  };
  check_parts(counts, "buffers", cost.buffers, by_name("buffer"));
  check_parts(counts, "scopes", cost.scopes, by_name("scope"));
  check_parts(counts, "passes", cost.passes,
              [](const dvrprof::PassCost& pass) { return pass.unmapped_seconds * 1e12; });
  check_parts(counts, "lines", cost.lines, [&](const dvrprof::LineCost& line) {
    return unmapped_where(counts, "line", [&](const UnmappedCount& count) {
      const InlinedLine a = InlinedLine::of(count), b = InlinedLine::of(line);
      return !(a < b) && !(b < a);
    });
  });
  dvrprof::detail::with_breakdowns_folded(counts, check_traffic);
}

}  // namespace testing
