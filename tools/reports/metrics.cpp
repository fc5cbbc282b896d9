#include "tools/reports/metrics.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <dvrprof/simulate/attribution.hpp>
#include <numeric>
#include <set>

#include "io/text.hpp"
#include "tools/reports/line_names.hpp"

namespace tools {
namespace {

using dvrprof::detail::Count;
using dvrprof::detail::Per;
using dvrprof::detail::picoseconds_per_second;
using dvrprof::detail::Quantity;

double idle_picoseconds(const ReportData& report) {
  double all = dvrprof::detail::sum_of(report.pixels.idle);
  for (std::size_t i = 0; report.unmapped_counts && i < report.unmapped_counts->size(); ++i) {
    const dvrprof::UnmappedCount& part = (*report.unmapped_counts)[i];
    all += part.of == "idle" ? real(part.count) : 0;
  }
  return all;
}

/// The total that corresponds to a map. It can differ from the map's sum, since a sector counts
/// once in the totals but for each of its pixels in the map. Empty if the report has no such total.
template <class Part>
std::optional<double> total_of(const Quantity& mapped, const Part& part) {
  if constexpr (std::is_same_v<Part, ReportData>) {
    if (mapped.id == Count::cost && part.cost) return part.cost->seconds * picoseconds_per_second;
    if (mapped.id == Count::idle) return idle_picoseconds(part);
    return total_of<dvrprof::Traffic>(mapped, part);
  } else if constexpr (std::is_base_of_v<dvrprof::Traffic, Part>) {
    const dvrprof::Totals& loads = part.totals;
    if (mapped.id == Count::l2_bytes) return 32 * real(loads.sectors - loads.l1_hits);
    if (mapped.id == Count::dram_bytes) return 32 * real(loads.dram_sectors);
    return total_of(mapped, loads);
  } else if constexpr (std::is_same_v<Part, dvrprof::CodeReport>) {
    return total_of<dvrprof::CodeTotals>(mapped, part);
  } else if constexpr (std::is_base_of_v<dvrprof::NamedCost, Part> ||
                       std::is_same_v<Part, dvrprof::LineCost> ||
                       std::is_same_v<Part, dvrprof::MeasuredReport>) {
    return part.seconds * picoseconds_per_second;
  } else {
    const Quantity& entry =
        mapped.id == Count::counter_counts ? quantity(Count::counter_total) : mapped;
    const auto member = entry.member_of<Part>();
    return member == nullptr ? std::nullopt : std::optional(real(part.*member));
  }
}

MetricKind::Of owner_of(const Quantity& entry) {
  if (entry.per <= Per::miss)
    return entry.per <= Per::request ? MetricKind::frame : MetricKind::allocation;
  if (entry.per >= Per::use)
    return entry.per == Per::use ? MetricKind::allocation : MetricKind::time;
  if (entry.per == Per::execution) return MetricKind::code;
  if (entry.per == Per::counter) return MetricKind::counter;
  return entry.per == Per::branch ? MetricKind::branch : MetricKind::loop;
}

/// Appends a plain metric for each per-pixel quantity that `kinds` does not use, so that a new
/// quantity can be drawn without an entry in the table.
std::vector<MetricKind> with_all_maps(std::vector<MetricKind> kinds) {
  std::set<Count> shown;
  for (const MetricKind& kind : kinds) {
    for (const Term& term : kind.part) shown.insert(term.count);
    for (const Term& term : kind.whole) shown.insert(term.count);
  }
  for (const Quantity& entry : dvrprof::detail::quantities) {
    if (entry.has_map && shown.count(entry.id) == 0)
      kinds.push_back(
          {entry.name, entry.name, entry.meaning, owner_of(entry), {{entry.id, 1}}, {}});
  }
  return kinds;
}

/// Calls visit(name, part) for each allocation, line, loop or other part of the kind `of`.
template <class Visit>
void for_each_part(MetricKind::Of of, const ReportData& report, const Visit& visit) {
  if (of == MetricKind::frame || (of == MetricKind::time && report.cost)) visit("", report);
  if (of == MetricKind::measured && report.measured) visit("", *report.measured);
  if (of == MetricKind::code && report.code) visit("", *report.code);
  const auto visit_mapped = [&](const auto& parts, const auto& name_of) {
    for (const auto& part : parts) {
      if (!part.pixels.cost.empty()) visit(name_of(part), part);
    }
  };
  const auto own_name = [](const dvrprof::NamedCost& part) { return part.name; };
  if (of == MetricKind::line && report.cost) visit_mapped(report.cost->lines, LineNames(report));
  if (of == MetricKind::buffer && report.cost) visit_mapped(report.cost->buffers, own_name);
  if (of == MetricKind::scope && report.cost) visit_mapped(report.cost->scopes, own_name);
  if (of == MetricKind::pass && report.cost) visit_mapped(report.cost->passes, own_name);
  if (of == MetricKind::allocation) {
    for (const dvrprof::AllocationReport& part : report.allocations) visit(part.name, part);
  } else if (of == MetricKind::counter) {
    for (const dvrprof::CounterReport& part : report.counters) visit(part.name, part);
  } else if (of == MetricKind::branch) {
    const LineNames names(report);
    for (const dvrprof::BranchReport& part : report.branches) {
      if (part.mapped) visit(names.line(part.file, part.line), part);
    }
  } else if (of == MetricKind::loop) {
    for (const dvrprof::LoopReport& part : report.loops) visit(part.name, part);
  }
}

}  // namespace

std::string with_time_name(std::string text, const char* time_name) {
  const std::size_t at = text.find("{}");
  return at == std::string::npos ? text : text.replace(at, 2, time_name);
}

std::vector<std::string> part_names(MetricKind::Of of, const ReportData& report) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for_each_part(of, report, [&](const std::string& name, const auto& /*part*/) {
    if (seen.insert(name).second) names.push_back(name);
  });
  return names;
}

const std::vector<MetricKind>& metric_kinds() {
  // clang-format off
  static const std::vector<MetricKind> kinds = with_all_maps({
      {"branching", "Branching rate", "The fraction of lanes active in the pixel's requests. 100% is no divergence.",
       MetricKind::frame, {{Count::active_lanes, 1}}, {{Count::requests, 32}}},
      {"activity", "Lane activity", "The fraction of its warp's requests in which the pixel took part.",
       MetricKind::frame, {{Count::requests, 1}}, {{Count::warp_requests, 1}}},
      {"requests", "Requests", "The loads of a warp in which the pixel took part.",
       MetricKind::frame, {{Count::requests, 1}}, {}},
      {"l1", "L1 hit rate", "Of the sectors that the pixel touched.",
       MetricKind::allocation, {{Count::l1_hits, 1}}, {{Count::sectors, 1}}},
      {"l2", "L2 hit rate", "Of the pixel's sectors that missed L1.",
       MetricKind::allocation, {{Count::l2_hits, 1}}, {{Count::sectors, 1}, {Count::l1_hits, -1}}},
      {"used", "Bytes used", "The fraction of each sector's 32 bytes that the warp used.",
       MetricKind::allocation, {{Count::used_bytes, 1}}, {{Count::sectors, 32}}},
      {"sectors", "Sectors", "The 32-byte sectors that the pixel touched, alone or with others.",
       MetricKind::allocation, {{Count::sectors, 1}}, {}},
      {"l2-bytes", "Bytes from L2", "The traffic into L1 that is attributed to the pixel.",
       MetricKind::allocation, {{Count::l2_bytes, 1}}, {}},
      {"dram-bytes", "Bytes from DRAM", "The traffic from DRAM that is attributed to the pixel.",
       MetricKind::allocation, {{Count::dram_bytes, 1}}, {}},
      {"time", "Measured time, ns", "The pixel's part of the time that a GPU measured for its warp.",
       MetricKind::measured, {{Count::measured_time, 1e-3}}, {}},
      {"cost", "Modelled {}, ns", "The part of the frame's {} that is charged to the pixel.",
       MetricKind::time, {{Count::cost, 1e-3}}, {}},
      {"idle", "Idle lanes, ns of {}", "The part of the modelled {} for which the pixel's lane sat idle in a running warp.",
       MetricKind::time, {{Count::idle, 1e-3}}, {}},
      {"line", "Modelled {} of a line, ns", "The pixel's part of that line's {}. Only the most expensive lines have maps.",
       MetricKind::line, {{Count::cost, 1e-3}}, {}},
      {"buffer", "Modelled {} of a buffer, ns", "The pixel's part of the {} of that buffer's accesses.",
       MetricKind::buffer, {{Count::cost, 1e-3}}, {}},
      {"scope", "Modelled {} of a scope, ns", "The pixel's part of that scope's {}.",
       MetricKind::scope, {{Count::cost, 1e-3}}, {}},
      {"pass", "Modelled {} of a pass, ns", "The pixel's part of that pass's {}.",
       MetricKind::pass, {{Count::cost, 1e-3}}, {}},
      {"count", "Counter", "What DVRPROF_COUNT added for the pixel.",
       MetricKind::counter, {{Count::counter_counts, 1}}, {}},
      {"divergence", "Divergence", "Of the times that the pixel came to the branch, those in which its warp went both ways.",
       MetricKind::branch, {{Count::branch_divergent, 1}}, {{Count::branch_executions, 1}}},
      {"branch-lanes", "Lanes at branch", "The fraction of lanes that were active when the pixel came to the branch.",
       MetricKind::branch, {{Count::branch_active_lanes, 1}}, {{Count::branch_executions, 32}}},
      {"utilisation", "Utilisation", "The fraction of lanes that were active in the pixel's iterations of the loop.",
       MetricKind::loop, {{Count::loop_active_lanes, 1}}, {{Count::loop_iterations, 32}}},
      {"instructions", "Instructions", "The PTX instructions of its warp in which the pixel took part.",
       MetricKind::code, {{Count::instructions, 1}}, {}},
      {"lanes", "Active lanes", "The fraction of lanes active in all of the pixel's instructions.",
       MetricKind::code, {{Count::instruction_lanes, 1}}, {{Count::instructions, 32}}},
      {"shared", "Shared wavefronts", "The passes through the banks of shared memory for the pixel's requests.",
       MetricKind::code, {{Count::shared_wavefronts, 1}}, {}},
      {"banks", "Bank efficiency", "The pixel's requests to shared memory over their wavefronts. 100% is one pass each.",
       MetricKind::code, {{Count::shared_requests, 1}}, {{Count::shared_wavefronts, 1}}},
  });
  // clang-format on
  return kinds;
}

bool MetricKind::has_totals() const {
  const auto has_total = [](const Term& term) {
    const Quantity& entry = quantity(term.count);
    return entry.has_total || entry.per == Per::time || entry.id == Count::counter_counts ||
           total_of(entry, dvrprof::Traffic{});
  };
  return std::all_of(part.begin(), part.end(), has_total) &&
         std::all_of(whole.begin(), whole.end(), has_total);
}

MapChoice::MapChoice(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::string id = text.substr(0, colon);
  if (colon != std::string::npos) part = text.substr(colon + 1);
  std::vector<std::string_view> ids;
  for (const MetricKind& candidate : metric_kinds()) {
    if (id == candidate.id) kind = &candidate;
    ids.emplace_back(candidate.id);
  }
  if (kind == nullptr)
    throw std::runtime_error(
        fmt::format("there is no map \"{}\"; there are {}", id, fmt::join(ids, ", ")));
  if (part && (kind->of == MetricKind::frame || kind->of >= MetricKind::code))
    throw std::runtime_error("the map " + id + " is of the whole frame, not of an allocation");
  if (!part && kind->of == MetricKind::counter)
    throw std::runtime_error("the map count needs a counter's name, as in count:steps");
  if (!part && kind->of >= MetricKind::line && kind->of <= MetricKind::pass)
    throw std::runtime_error("the map " + id + " needs a name, as in " + id + ":NAME");
}

Metric::Metric(const MapChoice& choice, const ReportData& report)
    : choice_(choice),
      report_(&report),
      title_((choice.part ? io::printable(*choice.part) + ": " : "") +
             with_time_name(choice.kind->title, dvrprof::detail::time_name(report))) {
  const double part = resolve(choice, choice.kind->part, report, part_);
  const double whole = is_rate() ? resolve(choice, choice.kind->whole, report, whole_) : 1;
  if (!is_missing() && whole != 0) overall_ = part / whole;
}

double Metric::resolve(const MapChoice& choice, const std::vector<Term>& terms,
                       const ReportData& report, Sum& sum) {
  double total = 0;
  for_each_part(choice.kind->of, report, [&](const std::string& name, const auto& source) {
    if (choice.part.value_or(name) != name) return;
    for (const Term& term : terms) {
      const Quantity& entry = quantity(term.count);
      const dvrprof::PixelMap& map = source.pixels.*entry.member_of<decltype(source.pixels)>();
      sum.emplace_back(&map, term.factor);
      total += term.factor * (choice.kind->has_totals() ? total_of(entry, source).value_or(0)
                                                        : dvrprof::detail::sum_of(map));
    }
  });
  return total;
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
    for_each_source(i, width, height, report_->width, report_->height, [&](std::size_t pixel) {
      part += at(part_, pixel);
      whole += is_rate() ? at(whole_, pixel) : 1;
    });
    values[i] = whole == 0 || is_missing() ? NAN : part / whole;
  }
  return values;
}

}  // namespace tools
