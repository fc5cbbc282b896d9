// The part of a summary that is about time: the verdict, where the time goes, and the findings.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "dvrprof/report/code_summary.hpp"
#include "dvrprof/report/findings.hpp"
#include "dvrprof/report/limits.hpp"

namespace dvrprof::detail {

inline std::string describe_region(const Region& region) {
  return std::to_string(region.width) + 'x' + std::to_string(region.height) + '+' +
         std::to_string(region.x) + '+' + std::to_string(region.y);
}

/// A finding's gain in words, such as "estimated gain: about 25% of the memory time".
inline std::string describe_gain(const Finding& finding, const ReportData& report) {
  if (!is_explained(report)) return "its gain is unknown";
  if (report.measured && report.cost && report.complete && !sees_instructions(*report.cost)) {
    const double of_frame =
        finding.share * std::min(1.0, report.cost->seconds / report.measured->seconds);
    return "estimated gain: at most " + std::to_string(std::lround(of_frame * 100)) +
           "% of the measured time";
  }
  const bool is_of_frame = report.complete && report.cost && sees_instructions(*report.cost);
  return (finding.at_most ? "an older dvrprof's bound on the gain: "
          : report.cost   ? "estimated gain: about "
                          : "estimated gain: roughly ") +
         std::to_string(std::lround(finding.share * 100)) + '%' +
         (is_of_frame ? "" : std::string(" of the ") + time_name(report)) +
         (report.complete ? "" : " of the recorded part");
}

constexpr const char* unknown_for_no_counts = "unknown, since the report has no counts";
constexpr const char* unknown_for_missing_counts = "unknown, since the report is incomplete";

inline std::string describe_modelled_time(const ReportData& report) {
  if (!has_counts(report)) return unknown_for_no_counts;
  if (!report.cost)
    return "not modelled, since an older dvrprof wrote this report, or it is a sum of unlike "
           "captures";
  const bool is_memory_time = !sees_instructions(*report.cost);
  std::string text = duration(report.cost->seconds) + (is_memory_time ? " of memory time" : "");
  if (!report.complete) text += " for the recorded part alone";
  text += ", modelled" + (report.gpu.name.empty() ? "" : " for " + report.gpu.name);
  if (report.sample.region.width != 0) text += ", of the region alone";
  if (report.sample.blocks_taken != report.sample.block_period)
    text += ", from a sample of the blocks";
  if (report.code && !report.code->machine_instructions)
    text += ", from the PTX and not the machine code";
  if (!report.guesses.empty()) text += ", in part from a guess that dvrprof run does not need";
  return text + (is_memory_time && !report.measured ? "; the frame can take much longer" : "");
}

inline std::string describe_time(const ReportData& report) {
  if (!report.measured) return describe_modelled_time(report);
  const MeasuredReport& measured = *report.measured;
  std::string text = duration(measured.seconds) + ", measured";
  if (measured.spread_seconds > 0) text += " with a spread of " + duration(measured.spread_seconds);
  if (!has_counts(report) || !report.cost) return text;
  if (const double recorded = recorded_seconds(measured); recorded < 0.995 * measured.seconds)
    text += ", of which the recorded kernels take " + duration(recorded);
  return text + "; " + describe_modelled_time(report) +
         (is_explained(report) ? "" : ". The model does not explain this frame");
}

inline std::string describe_limit(const ReportData& report) {
  if (!has_counts(report)) return unknown_for_no_counts;
  if (!report.complete) return unknown_for_missing_counts;
  if (!report.cost) return "unknown; dvrprof run finds it";
  const CostReport& cost = *report.cost;
  if (!sees_instructions(cost))
    return "unknown, since this capture sees no instructions; dvrprof run finds it";
  if (cost.limit.empty()) return "unknown";
  const auto unit = [&](const std::string& key) {
    const auto seconds = cost.units.find(key);
    return unit_title(key) +
           (seconds == cost.units.end() ? "" : " (" + duration(seconds->second) + ')');
  };
  std::string text = (is_explained(report) ? "" : "unknown; in the model it is ") +
                     unit(cost.limit) +
                     (cost.runner_up.empty() ? "" : ", and then " + unit(cost.runner_up));
  // No one change fills all lanes, so divergence is part of the limit, and not a finding.
  constexpr double enough_lanes = 0.7;
  if (const double lanes = report.code ? report.code->lane_share().value_or(1) : 1;
      lanes < enough_lanes) {
    text += "; only " + one_decimal(lanes, warp_size, "") + " of 32 lanes are active";
  }
  return text;
}

inline std::string describe_first_change(const ReportData& report,
                                         const std::vector<Finding>& findings) {
  if (!has_counts(report)) return unknown_for_no_counts;
  if (!report.complete) return unknown_for_missing_counts;
  if (!findings.empty()) {
    const Finding& first = findings.front();
    return first.title + ", at " + describe_line(first.file, first.line) + "; " +
           describe_gain(first, report);
  }
  if (!report.guesses.empty())
    return "unknown, since counts were guessed; see the warnings, or use dvrprof run";
  if (report.cost && !report.cost->findings.empty())
    return "unknown, since this report's only advice has been withdrawn; profile the frame again";
  if (!is_explained(report)) return "unknown, since the model does not explain this frame";
  return report.cost && sees_instructions(*report.cost)
             ? "nothing worth changing"
             : "nothing found in the memory accesses; dvrprof run also checks the instructions";
}

/// The first three lines of a summary: the time, the limit and the best change.
inline std::string describe_verdict(const ReportData& report,
                                    const std::vector<Finding>& findings) {
  return "Time:   " + printable(describe_time(report)) +
         "\nLimit:  " + printable(describe_limit(report)) +
         "\nChange: " + printable(describe_first_change(report, findings)) + '\n';
}

inline std::string describe_cost(const ReportData& report) {
  if (!has_counts(report) || !report.cost || report.cost->seconds <= 0) return "";
  const CostReport& cost = *report.cost;
  TextTable table;
  const auto add_rows = [&](const char* heading, const auto& parts, const auto& name_of) {
    if (parts.size() < 2) return;
    table.add_section(
        {std::string("Modelled ") + time_name(cost) + " by " + heading + guess_mark(report),
         time_name(cost), "of all"});
    const auto shown = [&](const auto& part) {
      return part.seconds >= 0.005 * cost.seconds ? part.seconds : 0;
    };
    for (const auto* part : heaviest(parts, shown))
      table.add_row(
          {"  " + name_of(*part), duration(part->seconds), percent(part->seconds / cost.seconds)});
  };
  const auto own_name = [](const NamedCost& part) { return part.name; };
  std::vector<NamedCost> needed;
  for (const auto& [key, seconds] : cost.units) needed.push_back({unit_title(key), seconds});
  add_rows("unit, each alone", needed, own_name);
  add_rows("pass", cost.passes, [&](const PassCost& pass) {
    const bool knows_limit = report.complete && sees_instructions(cost);
    return pass.name + (knows_limit ? ": " + unit_title(limits_of(pass.units).first) : "");
  });
  add_rows("buffer", cost.buffers, own_name);
  add_rows("scope", cost.scopes, own_name);
  add_rows("line", cost.lines,
           [](const LineCost& line) { return describe_line(line.file, line.line, line.callers); });
  return table.text();
}

inline std::string describe_findings(const ReportData& report,
                                     const std::vector<Finding>& findings) {
  std::string text;
  int rank = 0;
  for (const Finding& finding : findings) {
    std::string location = "At " + describe_line(finding.file, finding.line, finding.callers);
    if (!finding.code.empty()) location += ", " + finding.code;
    if (finding.region.width != 0)
      location += "; most in the pixels " + describe_region(finding.region);
    text += '\n' + std::to_string(++rank) + ". " + printable(finding.title) + " (" +
            describe_gain(finding, report) + ")\n";
    for (const std::string& line : {location + '.', finding.evidence, finding.advice})
      text += wrapped(printable(line), "   ");
    const bool can_be_tried = finding.rule == "tile" || finding.rule == "blocks" ||
                              finding.rule == "tail" || finding.rule == "registers";
    if (can_be_tried && report.code) text += "   `dvrprof try` tests this with no edit.\n";
  }
  return text;
}

}  // namespace dvrprof::detail
