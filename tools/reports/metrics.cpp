#include "tools/reports/metrics.hpp"

#include <cmath>
#include <numeric>

#include "support/text.hpp"

namespace tools {
namespace {

/// What the map stands for in the totals, where a sector counts once and not for each pixel.
double total_of(const std::string& map, const dvrprof::Totals& loads) {
  if (map == "l2_bytes") return 32 * real(loads.sectors - loads.l1_hits);
  if (map == "dram_bytes") return 32 * real(loads.dram_sectors);
  double total = 0;
  dvrprof::detail::for_each_member(loads, [&](const char* key, std::uint64_t count) {
    if (map == key) total = real(count);
  });
  return total;
}

}  // namespace

const std::vector<MetricKind>& metric_kinds() {
  // clang-format off
  static const std::vector<MetricKind> kinds = {
      {"branching", "Branching rate", "The share of lanes active in the pixel's requests. 100% is no divergence.",
       false, {{"active_lanes", 1}}, {{"requests", 32}}},
      {"activity", "Lane activity", "The share of its warp's requests in which the pixel took part.",
       false, {{"requests", 1}}, {{"warp_requests", 1}}},
      {"requests", "Requests", "The loads of a warp in which the pixel took part.",
       false, {{"requests", 1}}, {}},
      {"l1", "L1 hit rate", "Of the sectors that the pixel touched.",
       true, {{"l1_hits", 1}}, {{"sectors", 1}}},
      {"l2", "L2 hit rate", "Of the pixel's sectors that missed L1.",
       true, {{"l2_hits", 1}}, {{"sectors", 1}, {"l1_hits", -1}}},
      {"used", "Bytes used", "The share of each sector's 32 bytes that the warp used.",
       true, {{"used_bytes", 1}}, {{"sectors", 32}}},
      {"sectors", "Sectors", "The 32-byte sectors that the pixel touched, alone or with others.",
       true, {{"sectors", 1}}, {}},
      {"l2-bytes", "Bytes from L2", "The pixel's share of the traffic into L1. It adds up to the total.",
       true, {{"l2_bytes", 1}}, {}},
      {"dram-bytes", "Bytes from DRAM", "The pixel's share of the traffic from DRAM. It adds up to the total.",
       true, {{"dram_bytes", 1}}, {}},
  };
  // clang-format on
  return kinds;
}

MapChoice::MapChoice(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::string id = text.substr(0, colon);
  if (colon != std::string::npos) allocation = text.substr(colon + 1);
  std::string ids;
  for (const MetricKind& candidate : metric_kinds()) {
    if (id == candidate.id) kind = &candidate;
    ids.append(ids.empty() ? "" : ", ").append(candidate.id);
  }
  if (kind == nullptr) throw std::runtime_error("there is no map \"" + id + "\"; there are " + ids);
  if (allocation && !kind->of_allocation)
    throw std::runtime_error("the map " + id + " is of the whole frame, not of an allocation");
}

Metric::Metric(const MapChoice& choice, const ReportData& report)
    : width_(report.width),
      height_(report.height),
      is_rate_(choice.kind->is_rate()),
      title_((choice.allocation ? support::printable(*choice.allocation) + ": " : "") +
             choice.kind->title) {
  const bool from_maps = std::string(choice.kind->id) == "activity";  // it has no totals
  const auto resolve = [&](const std::vector<Term>& terms, Sum& sum) {
    double total = 0;
    const auto take = [&](const auto& source) {
      dvrprof::detail::for_each_member(
          source.pixels, [&](const std::string& key, const dvrprof::PixelMap& map) {
            for (const Term& term : terms) {
              if (key != term.map) continue;
              sum.emplace_back(&map, term.factor);
              total += term.factor *
                       (from_maps ? real(std::accumulate(map.begin(), map.end(), std::uint64_t{0}))
                                  : total_of(key, source.totals));
            }
          });
    };
    if (!choice.kind->of_allocation) take(report);
    for (const dvrprof::AllocationReport& allocation : report.allocations) {
      if (choice.kind->of_allocation &&
          choice.allocation.value_or(allocation.name) == allocation.name)
        take(allocation);
    }
    return total;
  };
  const double part = resolve(choice.kind->part, part_);
  const double whole = is_rate_ ? resolve(choice.kind->whole, whole_) : 1;
  if (whole != 0) overall_ = part / whole;
}

std::vector<double> Metric::sample(int width, int height) const {
  const auto at = [](const Sum& sum, std::size_t pixel) {
    double total = 0;
    for (const auto& [map, factor] : sum) total += factor * real((*map)[pixel]);
    return total;
  };
  std::vector<double> values(static_cast<std::size_t>(width) * height);
  for (std::size_t i = 0; i < values.size(); ++i) {
    double part = 0;
    double whole = 0;
    for_each_source(i, width, height, width_, height_, [&](std::size_t pixel) {
      part += at(part_, pixel);
      whole += is_rate_ ? at(whole_, pixel) : 1;
    });
    values[i] = whole == 0 ? NAN : part / whole;
  }
  return values;
}

}  // namespace tools
