#include "tools/reports/left_out.hpp"

#include "io/text.hpp"
#include "tools/reports/line_names.hpp"

namespace tools {
namespace {

using dvrprof::detail::Count;

/// Work that belongs to no pixel, and so is missing from a map. In the map's own unit.
struct Omission {
  std::map<std::string, double> by_pass;
  double whole = 0;     ///< The frame's total: this work and that of the pixels.
  const char* of = "";  ///< Text after the percentage, such as " of the loads".
};

double sum_of_maps(const Metric::Sum& maps) {
  double sum = 0;
  for (const auto& term : maps) sum += dvrprof::detail::sum_of(*term.first);
  return sum;
}

/// The frame's total of a quantity, restricted to the allocation, line or loop that `metric` shows.
double total_in(const Metric& metric, Count count) {
  Metric::Sum maps;
  return Metric::resolve(metric.choice(), {{count, 1}}, metric.report(), maps);
}

Omission omitted_loads(const MapChoice& choice, const ReportData& report) {
  Omission omission{{}, 0, " of the loads"};
  for (const dvrprof::UnmappedReport& part : report.unmapped) {
    if (choice.part.value_or(part.allocation) == part.allocation)
      omission.by_pass[part.pass] += real(part.active_lanes);
  }
  for (const dvrprof::AllocationReport& part : report.allocations)
    omission.whole +=
        choice.part.value_or(part.name) == part.name ? real(part.totals.active_lanes) : 0;
  return omission;
}

Omission omitted_time(const MapChoice& choice, const dvrprof::CostReport& cost) {
  Omission omission;
  for (const dvrprof::PassCost& pass : cost.passes) {
    if (choice.part.value_or(pass.name) != pass.name) continue;
    omission.whole += pass.seconds;
    if (pass.unmapped_seconds > 0) omission.by_pass[pass.name] += pass.unmapped_seconds;
  }
  return omission;
}

/// Selects a map's entries in ReportData::unmapped_counts: their `of` value, and what they count.
struct Listing {
  const char* key;
  Count counted;
  const char* of;  ///< The value for Omission::of.
};

Listing listing_of(const MetricKind& kind) {
  const Count shown = kind.part[0].count;
  if (kind.of == MetricKind::counter) return {"counter", shown, ""};
  if (kind.of == MetricKind::branch) return {"branch", Count::branch_active_lanes, " of its lanes"};
  if (kind.of == MetricKind::loop) return {"loop", Count::loop_active_lanes, " of its lanes"};
  if (shown == Count::shared_requests || shown == Count::shared_wavefronts)
    return {"shared", Count::shared_requests, " of the requests"};
  if (kind.of == MetricKind::code)
    return {"instructions", Count::instruction_lanes, " of the instructions"};
  return {shown == Count::cost ? kind.id : quantity(shown).name, shown, ""};
}

Omission omitted_counts(const Metric& metric, const std::vector<dvrprof::UnmappedCount>& counts) {
  const MapChoice& choice = metric.choice();
  const MetricKind::Of of = choice.kind->of;
  const Listing listing = listing_of(*choice.kind);
  Omission omission{{}, total_in(metric, listing.counted), listing.of};
  std::optional<LineNames> lines;
  if (of == MetricKind::line || of == MetricKind::branch) lines.emplace(metric.report());
  for (const dvrprof::UnmappedCount& part : counts) {
    if (part.of != listing.key || part.count == 0) continue;
    const std::string name = !lines                   ? part.name
                             : of == MetricKind::line ? (*lines)(part)
                                                      : lines->line(part.file, part.line);
    if (choice.part.value_or(name) == name) omission.by_pass[part.pass] += real(part.count);
  }
  return omission;
}

std::string describe_omission(const Omission& omission, const ReportData& report) {
  double sum = 0;
  for (const auto& pass : omission.by_pass) sum += pass.second;
  if (sum == 0 || sum < 0.0005 * omission.whole) return "";
  const auto most =
      std::max_element(omission.by_pass.begin(), omission.by_pass.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  const std::string whose =
      !report.cost || report.cost->passes.size() < 2
          ? "threads with no pixel"
          : (omission.by_pass.size() == 1 ? "no pixel in " : "no pixel, mostly in ") +
                io::printable(most->first);
  return "Leaves out " + io::percent(sum / std::max(sum, omission.whole)) + omission.of + ": " +
         whose;
}

/// Describes what a map leaves out in a report of an earlier release, which has no
/// `unmapped_counts`. It compares the sum of the map with the frame's total.
std::string describe_unlisted(const Metric& metric) {
  const ReportData& report = metric.report();
  const MetricKind& kind = *metric.choice().kind;
  if (report.cost && report.cost->unmapped_seconds == 0) return "";
  const Count shown = kind.part[0].count;
  if (quantity(shown).spread == dvrprof::detail::Spread::each_pixel || shown == Count::idle) {
    // Each active lane adds 1 to its pixel, so a complete map sums to the total of active lanes.
    const bool may_be_whole = kind.is_rate() || shown == Count::instructions;
    Metric::Sum maps;
    if (may_be_whole)
      Metric::resolve(metric.choice(), kind.is_rate() ? kind.whole : kind.part, report, maps);
    const bool is_whole =
        may_be_whole && sum_of_maps(maps) == total_in(metric, listing_of(kind).counted);
    return is_whole || !report.cost ? "" : "May leave out threads with no pixel";
  }
  if (report.cost && kind.of != MetricKind::counter)
    return "Unreliable: an older dvrprof charged work with no pixel to pixels; profile again";
  const double whole = total_in(metric, shown);
  return describe_omission({{{"", std::max(0.0, whole - sum_of_maps(metric.part()))}}, whole}, {});
}

}  // namespace

std::string describe_unmapped(const Metric& metric) {
  if (metric.is_missing()) return "";
  const MapChoice& choice = metric.choice();
  const ReportData& report = metric.report();
  const MetricKind& kind = *choice.kind;
  const dvrprof::detail::Quantity& shown = quantity(kind.part[0].count);
  if (report.measured && kind.of == MetricKind::measured) {
    const dvrprof::MeasuredReport& measured = *report.measured;
    const auto part = [&](const char* before, double seconds, const char* after) {
      return seconds < 0.005 * measured.seconds
                 ? ""
                 : before + io::percent(seconds / measured.seconds) + after;
    };
    const std::string unmapped =
                          part("Leaves out ", measured.unmapped_seconds, ", which has no pixel"),
                      divided = part("The model has placed ", measured.divided_seconds, " of it");
    return unmapped + (unmapped.empty() || divided.empty() ? "" : ". ") + divided;
  }
  if (shown.per <= dvrprof::detail::Per::miss)
    return describe_omission(omitted_loads(choice, report), report);
  if (report.cost && shown.id == Count::cost &&
      (kind.of == MetricKind::time || kind.of == MetricKind::pass))
    return describe_omission(omitted_time(choice, *report.cost), report);
  if (!report.unmapped_counts) return describe_unlisted(metric);
  return describe_omission(omitted_counts(metric, *report.unmapped_counts), report);
}

std::string missing_counts(const ReportData& report) {
  if (dvrprof::detail::has_counts(report))
    return report.complete ? "" : "INCOMPLETE: only part of the frame was recorded";
  return report.complete ? "EMPTY: the report has no counts"
                         : "INCOMPLETE: the report has no counts";
}

std::string left_out(const Metric& metric) {
  if (metric.is_missing()) return "";
  const MapChoice& choice = metric.choice();
  const bool guessed = choice.kind->of == MetricKind::allocation && choice.part
                           ? is_guessed(metric.report(), metric.report(), *choice.part)
                           : !metric.report().guesses.empty();
  if (metric.report().sample.in_runs && choice.kind->id != std::string_view("time"))
    return choice.kind->is_time() ? "A sample, which carries the time of all blocks"
                                  : "A sample of the blocks";
  std::string unmapped = describe_unmapped(metric);
  if (!guessed) return unmapped;
  return unmapped.empty() ? "Rests on a guess; dvrprof run needs none"
                          : "Rests on a guess. " + unmapped;
}

std::string why_unread_is_unknown(const ReportData& report, const dvrprof::AllocationReport& part) {
  const dvrprof::SampleReport& sample = report.sample;
  if (sample.region.width != 0 || sample.blocks_taken != sample.block_period)
    return "only a sample of the frame was recorded";
  if (!report.complete) return "only part of the frame was recorded";
  // A merged report, known by its lack of a trace digest, cannot tell whether its frames read the
  // same bytes of a bin or different ones.
  if (report.unmapped_counts && report.trace_digest.empty()) return "this is a sum of reports";
  if (part.atomics.requests != 0) return "atomics read it too";
  const auto is_its_other_side = [&](const dvrprof::AllocationReport& other) {
    const auto& [texture, plain] = part.estimate ? std::tie(part, other) : std::tie(other, part);
    return texture.estimate && other.totals.requests + other.atomics.requests != 0 &&
           texture.name == plain.name + " (texture)";
  };
  return std::any_of(report.allocations.begin(), report.allocations.end(), is_its_other_side)
             ? part.estimate ? "it is also read without the texture" : "a texture reads it too"
             : "";
}

const char* common_time_name(const std::vector<NamedReport>& reports) {
  for (const NamedReport& source : reports) {
    const auto& cost = source.report.cost;
    if (cost && dvrprof::detail::sees_instructions(*cost)) return dvrprof::detail::time_name(*cost);
  }
  return dvrprof::detail::time_name(ReportData{});
}

}  // namespace tools
