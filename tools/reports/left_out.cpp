#include "tools/reports/left_out.hpp"

#include <numeric>

#include "io/text.hpp"

namespace tools {
namespace {

/// By the name of the pass.
using Owners = std::map<std::string, double>;

Owners owners_of_loads(const MapChoice& choice, const ReportData& report) {
  Owners owners;
  for (const dvrprof::UnmappedReport& part : report.unmapped) {
    if (choice.part.value_or(part.allocation) == part.allocation)
      owners[part.pass] += real(part.active_lanes);
  }
  return owners;
}

Owners owners_of_time(const MapChoice& choice, const ReportData& report) {
  Owners owners;
  for (std::size_t i = 0; report.cost && i < report.cost->passes.size(); ++i) {
    const dvrprof::PassCost& pass = report.cost->passes[i];
    if (pass.unmapped_seconds > 0 &&
        (choice.kind->of != MetricKind::pass || choice.part == pass.name))
      owners[pass.name] += pass.unmapped_seconds;
  }
  return owners;
}

double sum_of(const Owners& owners) {
  return std::accumulate(owners.begin(), owners.end(), 0.0,
                         [](double sum, const auto& one) { return sum + one.second; });
}

std::string whose(const Owners& owners, const ReportData& report) {
  if (owners.empty() || !report.cost || report.cost->passes.size() < 2)
    return "threads with no pixel";
  const auto most =
      std::max_element(owners.begin(), owners.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  return (owners.size() == 1 ? "no pixel in " : "no pixel, mostly in ") +
         io::printable(most->first);
}

/// The seconds of the part of the frame that a map of time is of.
double seconds_of(const MapChoice& choice, const dvrprof::CostReport& cost) {
  const auto named = [&](const auto& parts) {
    double sum = 0;
    for (const auto& part : parts)
      sum += !part.pixels.cost.empty() && name_of(part) == choice.part ? part.seconds : 0;
    return sum;
  };
  switch (choice.kind->of) {
    case MetricKind::line:
      return named(cost.lines);
    case MetricKind::buffer:
      return named(cost.buffers);
    case MetricKind::scope:
      return named(cost.scopes);
    case MetricKind::pass:
      return named(cost.passes);
    default:
      return cost.seconds;
  }
}

}  // namespace

std::string left_out(const Metric& metric) {
  using dvrprof::detail::Count;
  if (metric.is_missing()) return "";
  const MapChoice& choice = metric.choice();
  const ReportData& report = metric.report();
  const MetricKind& kind = *choice.kind;
  double total = metric.part_total();
  const dvrprof::detail::Quantity& entry = quantity(kind.part[0].count);
  const bool is_of_loads = kind.of == MetricKind::frame || kind.of == MetricKind::allocation;
  const Owners owners =
      is_of_loads ? owners_of_loads(choice, report) : owners_of_time(choice, report);
  double share = 0;
  const char* of = "";
  if (entry.spread != dvrprof::detail::Spread::each_pixel && entry.id != Count::idle) {
    if (entry.id == Count::cost && report.cost) total = seconds_of(choice, *report.cost) * 1e9;
    double mapped = 0;
    for (const auto& [map, factor] : metric.part())
      mapped += factor * std::accumulate(map->begin(), map->end(), 0.0);
    share = total > 0 ? 1 - mapped / total : 0;
  } else if (is_of_loads) {
    double lanes = 0;
    for (const dvrprof::AllocationReport& part : report.allocations)
      lanes += choice.part.value_or(part.name) == part.name ? real(part.totals.active_lanes) : 0;
    share = sum_of(owners) / std::max(lanes, 1.0);
    of = " of the loads";
  } else if (report.cost && report.cost->seconds > 0) {
    share = report.cost->unmapped_seconds / report.cost->seconds;
    of = " of the time";
  }
  const bool guessed = kind.of == MetricKind::allocation && choice.part
                           ? is_guessed(report, *choice.part)
                           : !report.guesses.empty();
  if (share < 0.0005) return guessed ? "Rests on a guess; dvrprof run needs none" : "";
  return (guessed ? "Rests on a guess. Leaves out " : "Leaves out ") +
         io::percent(std::min(share, 1.0)) + of + ": " + whose(owners, report);
}

}  // namespace tools
