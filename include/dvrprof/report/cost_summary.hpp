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

inline std::string describe_gain(const Finding& finding, const ReportData& report) {
  return std::string("saves ") +
         (finding.at_most ? "up to "
          : report.cost   ? "about "
                          : "roughly ") +
         std::to_string(std::lround(finding.share * 100)) + '%';
}

inline std::string describe_time(const ReportData& report) {
  if (!report.cost) return "not modelled, since an older dvrprof wrote this report";
  const CostReport& cost = *report.cost;
  std::string text = (cost.unseen.empty() ? "" : "at least ") + duration(cost.seconds) +
                     ", modelled" + (report.gpu.name.empty() ? "" : " for " + report.gpu.name);
  if (report.sample.region.width != 0) text += ", of the region alone";
  if (!report.guesses.empty()) text += ", in part from a guess that dvrprof run does not need";
  for (const std::string& unit : cost.unseen)
    text += (&unit == cost.unseen.data() ? "; a lower bound, which leaves out " : ", ") + unit;
  return text;
}

inline std::string describe_limit(const ReportData& report) {
  if (!report.cost || report.cost->limit.empty()) return "unknown";
  const CostReport& cost = *report.cost;
  const auto unit = [&](const std::string& key) {
    const auto seconds = cost.units.find(key);
    return unit_title(key) +
           (seconds == cost.units.end() ? "" : " (" + duration(seconds->second) + ')');
  };
  return unit(cost.limit) + (cost.runner_up.empty() ? "" : ", and then " + unit(cost.runner_up));
}

inline std::string describe_first_change(const ReportData& report,
                                         const std::vector<Finding>& findings) {
  if (findings.empty() && !report.guesses.empty())
    return "unknown, since counts were guessed; see the warnings, or use dvrprof run";
  if (findings.empty()) return "nothing worth changing";
  const Finding& first = findings.front();
  return first.title + ", at " + describe_line(first.file, first.line) + "; the cure " +
         describe_gain(first, report);
}

/// Three lines.
inline std::string describe_verdict(const ReportData& report,
                                    const std::vector<Finding>& findings) {
  return "Time:   " + printable(describe_time(report)) +
         "\nLimit:  " + printable(describe_limit(report)) +
         "\nChange: " + printable(describe_first_change(report, findings)) + '\n';
}

inline std::string describe_cost(const ReportData& report) {
  if (!report.cost || report.cost->seconds <= 0) return "";
  const CostReport& cost = *report.cost;
  TextTable table;
  const auto add_rows = [&](const char* heading, const auto& parts, const auto& name_of) {
    if (parts.size() < 2) return;
    table.add_row({});
    table.add_row(
        {std::string("Modelled time by ") + heading + guess_mark(report), "time", "of all"});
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
  add_rows("pass", cost.passes, [](const PassCost& pass) {
    return pass.name + ": " + unit_title(limits_of(pass.units).first);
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
    text += '\n' + std::to_string(++rank) + ". " + printable(finding.title) + " (the cure " +
            describe_gain(finding, report) + " of the modelled time)\n";
    for (const std::string& line : {location + '.', finding.evidence, finding.advice})
      text += wrapped(printable(line), "   ");
  }
  return text;
}

}  // namespace dvrprof::detail
