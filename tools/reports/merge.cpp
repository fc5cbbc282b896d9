#include "tools/reports/merge.hpp"

#include <dvrprof/report/sources.hpp>
#include <dvrprof/report/sum.hpp>

namespace tools {
namespace {

/// Adds a loop's counts, and its histograms bin by bin. The regrouping predictions are kept only if
/// both reports made them for the same intervals and thresholds.
void add_loop(dvrprof::LoopReport& sum, const dvrprof::LoopReport& more) {
  using dvrprof::detail::add;
  const auto add_each = [](auto& counts, const auto& others) {
    for (std::size_t i = 0; i < counts.size(); ++i) add(counts[i], others.at(i));
  };
  dvrprof::detail::add_counts(sum, more);
  add_each(sum.by_idle_lanes, more.by_idle_lanes);
  add_each(sum.course.iterations, more.course.iterations);
  add_each(sum.course.active_lanes, more.course.active_lanes);
  dvrprof::detail::add_counts(sum.pixels, more.pixels);
  if (!std::equal(sum.predictions.begin(), sum.predictions.end(), more.predictions.begin(),
                  more.predictions.end(), [](const auto& a, const auto& b) {
                    return a.interval == b.interval && a.threshold == b.threshold;
                  })) {
    sum.predictions.clear();
  }
  for (std::size_t i = 0; i < sum.predictions.size(); ++i) {
    add(sum.predictions[i].iterations, more.predictions[i].iterations);
    add(sum.predictions[i].regroupings, more.predictions[i].regroupings);
    add(sum.predictions[i].moved_items, more.predictions[i].moved_items);
  }
}

void add_branch(dvrprof::BranchReport& sum, const dvrprof::BranchReport& more) {
  dvrprof::detail::add_counts(sum, more);
  sum.mapped &= more.mapped;
  if (sum.mapped) {
    dvrprof::detail::add_counts(sum.pixels, more.pixels);
  } else {
    sum.pixels = {};
  }
}

void add_code_totals(dvrprof::CodeTotals& sum, const dvrprof::CodeTotals& more) {
  dvrprof::detail::add_counts(sum, more);
  if (sum.machine_instructions && more.machine_instructions) {
    dvrprof::detail::add(*sum.machine_instructions, *more.machine_instructions);
  } else {
    sum.machine_instructions.reset();
  }
}

/// Adds the instruction counts. If only one report has them, the sum has none.
void add_code(ReportData& sum, const ReportData& more) {
  using namespace dvrprof::detail;
  if (sum.code && more.code) {
    add_code_totals(*sum.code, *more.code);
    add_counts(sum.code->pixels, more.code->pixels);
    add_parts(sum.code->lines, more.code->lines, add_code_totals);
    add_parts(sum.code->scopes, more.code->scopes, add_code_totals);
    add_parts(sum.code->passes, more.code->passes, add_code_totals);
  } else {
    sum.code.reset();
  }
  set_headlines(sum);
  if (sum.hooks && more.hooks) {
    add(sum.hooks->requests, more.hooks->requests);
    add(sum.hooks->real_requests, more.hooks->real_requests);
  } else {
    sum.hooks.reset();
  }
}

void add_new_texts(std::vector<std::string>& texts, const std::vector<std::string>& more) {
  for (const std::string& text : more) {
    if (std::count(texts.begin(), texts.end(), text) == 0) texts.push_back(text);
  }
}

/// Merges the checksums of the source files. One is kept only if every report that names the file
/// has the same. Call it before the reports' lines are added up.
void add_sources(ReportData& sum, const ReportData& more) {
  const auto named = dvrprof::detail::named_lines(sum);
  for (const auto& file : dvrprof::detail::named_lines(more)) {
    const std::string& path = file.first;
    const auto own = sum.sources.find(path);
    const auto other = more.sources.find(path);
    if (other == more.sources.end()) {
      if (own != sum.sources.end() && own->second != dvrprof::detail::changed_since_build)
        sum.sources.erase(own);
    } else if (own != sum.sources.end()) {
      if (own->second != other->second) own->second = dvrprof::detail::changed_since_build;
    } else if (named.count(path) == 0 || other->second == dvrprof::detail::changed_since_build) {
      sum.sources.insert(*other);
    }
  }
}

using Seconds = std::map<std::string, double>;

void add_units(Seconds& sum, const Seconds& more) {
  for (const auto& [unit, seconds] : more) sum[unit] += seconds;
}

/// Adds the modelled times, as if the frames ran one after the other. A finding's gain is averaged,
/// weighted by their times. The sum gets no time if a report has none, or if one has a full time
/// and the other only a memory time.
void add_cost(ReportData& report, const ReportData& other) {
  using namespace dvrprof;
  if (!report.cost || !other.cost ||
      detail::sees_instructions(*report.cost) != detail::sees_instructions(*other.cost)) {
    report.cost.reset();
    report.pixels.cost = report.pixels.idle = {};
    return;
  }
  CostReport& sum = *report.cost;
  const CostReport& more = *other.cost;
  std::vector<Finding> findings = detail::valid_findings(more);
  sum.findings = detail::valid_findings(sum);
  const double all = sum.seconds + more.seconds;
  for (Finding& finding : findings) finding.share *= all > 0 ? more.seconds / all : 0;
  for (Finding& finding : sum.findings) finding.share *= all > 0 ? sum.seconds / all : 0;
  detail::add_parts(sum.findings, findings,
                    [](Finding& own, const Finding& same) { own.share += same.share; });
  detail::rank(sum.findings);

  for (const auto time :
       {&CostReport::seconds, &CostReport::least_seconds, &CostReport::unmapped_seconds})
    sum.*time += more.*time;
  detail::add(sum.written_sectors, more.written_sectors);
  add_units(sum.units, more.units);
  add_new_texts(sum.unseen, more.unseen);
  for (const std::string& unit : sum.unseen) sum.units.erase(unit);
  std::tie(sum.limit, sum.runner_up) = detail::limits_of(sum.units);
  const auto add_seconds = [](auto& own, const auto& same) {
    own.seconds += same.seconds;
    if (same.pixels.cost.empty()) own.pixels = {};
    detail::add_counts(own.pixels, same.pixels);
  };
  detail::add_parts(sum.buffers, more.buffers, add_seconds);
  detail::add_parts(sum.scopes, more.scopes, add_seconds);
  detail::add_parts(sum.lines, more.lines, add_seconds);
  detail::add_parts(sum.passes, more.passes, [&](PassCost& own, const PassCost& same) {
    add_seconds(own, same);
    own.unmapped_seconds += same.unmapped_seconds;
    add_units(own.units, same.units);
  });
  for (PassCost& pass : sum.passes) {
    for (const std::string& unit : sum.unseen) pass.units.erase(unit);
  }
}

/// The sum has a measured time only if both reports do.
void add_measured(ReportData& report, const ReportData& other) {
  using namespace dvrprof;
  if (!report.measured || !other.measured) return report.measured.reset();
  MeasuredReport& sum = *report.measured;
  const MeasuredReport& more = *other.measured;
  if (more.seconds > sum.seconds) sum.last_warps = more.last_warps;
  for (const auto slowdown :
       {&MeasuredReport::warp_clock_slowdown, &MeasuredReport::block_clock_slowdown})
    sum.*slowdown = std::max(sum.*slowdown, more.*slowdown);
  for (const auto time : {&MeasuredReport::seconds, &MeasuredReport::spread_seconds,
                          &MeasuredReport::unmapped_seconds, &MeasuredReport::divided_seconds,
                          &MeasuredReport::empty_seconds})
    sum.*time += more.*time;
  detail::add_parts(sum.passes, more.passes, [](MeasuredPass& own, const MeasuredPass& same) {
    own.seconds += same.seconds;
  });
  detail::add_parts(sum.lines, more.lines, [](MeasuredLine& own, const MeasuredLine& same) {
    own.seconds += same.seconds;
    own.is_divided |= same.is_divided;
  });
  if (sum.counters && more.counters) {
    add_units(*sum.counters, *more.counters);
  } else {
    sum.counters.reset();
  }
  detail::add_counts(sum.pixels, more.pixels);
}

}  // namespace

void add_report(NamedReport& named_sum, const NamedReport& named_more) {
  using namespace dvrprof::detail;
  require_fit(named_sum, named_more, "merge");
  dvrprof::Report& sum = named_sum.report;
  const dvrprof::Report& more = named_more.report;
  warn_of_unlike_sum(named_sum, named_more);
  add_sources(sum, more);
  sum.trace_digest.clear();
  add_cost(sum, more);
  tools::add_measured(sum, more);
  if (!more.unmapped_counts) sum.unmapped_counts.reset();
  if (sum.unmapped_counts && more.unmapped_counts)
    add_parts(*sum.unmapped_counts, *more.unmapped_counts,
              [](auto& own, const auto& same) { add(own.count, same.count); });
  add_parts(sum.unmapped, more.unmapped,
            [](auto& own, const auto& same) { add(own.active_lanes, same.active_lanes); });
  add_breakdown(sum, more);
  for (const auto side : {&ReportData::textures, &ReportData::local_memory}) {
    std::optional<dvrprof::Breakdown>& own = sum.*side;
    const std::optional<dvrprof::Breakdown>& other = more.*side;
    if (own && other) add_breakdown(*own, *other);
    if (!own) own = other;
  }
  add_code(sum, more);
  using Recording = dvrprof::RecordingReport;
  for (const auto count :
       {&Recording::overflow_records, &Recording::spilled_bytes, &Recording::lost_records})
    add(sum.recording.*count, more.recording.*count);
  add(sum.pixels_outside_frame, more.pixels_outside_frame);
  const auto add_totals_and_maps = [](auto& part, const auto& other) {
    add_counts(part, other);
    add_counts(part.pixels, other.pixels);
  };
  add_parts(sum.counters, more.counters, add_totals_and_maps);
  add_parts(sum.branches, more.branches, add_branch);
  add_parts(sum.loops, more.loops, add_loop);
  sum.replay.warm_l2 &= more.replay.warm_l2;
  sum.launches.insert(sum.launches.end(), more.launches.begin(), more.launches.end());

  sum.complete &= more.complete;
  if (sum.image != more.image) sum.image = {};
  for (auto label = sum.labels.begin(); label != sum.labels.end();) {
    const auto other = more.labels.find(label->first);
    label =
        other != more.labels.end() && *other == *label ? std::next(label) : sum.labels.erase(label);
  }
  add_new_texts(sum.warnings, more.warnings);
  add_new_texts(sum.assumptions, more.assumptions);
  for (const dvrprof::SourceLocation& guess : more.guesses) {
    if (!is_guessed(sum, guess.file, guess.line)) sum.guesses.push_back(guess);
  }
}

}  // namespace tools
