// Finds what is worth changing, by trying each fix in the model of time. docs/model.md lists them.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "dvrprof/report/fixes/empty_pixels.hpp"
#include "dvrprof/report/fixes/instructions.hpp"
#include "dvrprof/report/fixes/launches.hpp"
#include "dvrprof/report/fixes/layout.hpp"
#include "dvrprof/report/fixes/long_threads.hpp"
#include "dvrprof/report/fixes/occupancy.hpp"
#include "dvrprof/report/fixes/tiles.hpp"
#include "dvrprof/report/guessed_work.hpp"
#include "dvrprof/report/guesses.hpp"
#include "dvrprof/report/limits.hpp"

namespace dvrprof::detail {

constexpr std::size_t most_findings = 6;

/// Orders findings by their gains. An upper bound from an older report counts as a third of itself.
inline bool ranks_before(const Finding& a, const Finding& b) {
  return a.share / (a.at_most ? 3 : 1) > b.share / (b.at_most ? 3 : 1);
}

/// Keeps the best `most_findings`, in order. It avoids std::sort, which is slow to compile.
inline void rank(std::vector<Finding>& findings) {
  std::vector<Finding> rest = std::exchange(findings, {});
  while (!rest.empty() && findings.size() < most_findings) {
    const auto best = std::min_element(rest.begin(), rest.end(), ranks_before);
    findings.push_back(*best);
    rest.erase(best);
  }
}

/// A report that lost records gets no findings: its truncated warps would suggest false problems.
inline bool supports_findings(const ReportData& report) {
  return report.width != 0 && has_counts(report) && report.recording.lost_records == 0;
}

/// All findings but those that need the image, most promising first.
inline std::vector<Finding> find_fixes(const FrameWork& work, const ReportData& report) {
  if (work.parts.empty() || !supports_findings(report)) return {};
  Advisor advisor(work, report);
  try_layout_fixes(advisor);
  try_tile_fixes(advisor);
  try_instruction_fixes(advisor);
  try_occupancy_fixes(advisor);
  try_launch_fixes(advisor);
  try_splitting(advisor);
  std::vector<Candidate>& candidates = advisor.candidates;
  std::vector<Finding> findings;
  while (!candidates.empty() && findings.size() < most_findings) {
    const auto best = std::min_element(
        candidates.begin(), candidates.end(),
        [](const auto& a, const auto& b) { return ranks_before(a.finding, b.finding); });
    if (!is_guessed(report, best->finding)) {
      HotRegion weights(report.width, report.height);
      for (const auto& [map, factor] : best->weights) weights.add(*map, factor);
      best->finding.region = weights.find();
      findings.push_back(best->finding);
    }
    candidates.erase(best);
  }
  return findings;
}

/// Brings the stored finding that needs the image up to date. Call it when the image has been set.
/// A report that was read from a file lacks the frame's work, and keeps the findings that it has.
inline void add_image_findings(ReportData& report) {
  if (!report.work || !report.cost || report.image.empty() || !supports_findings(report) ||
      !report.guesses.empty() || !is_explained(report)) {
    return;
  }
  Advisor advisor(*report.work, report);
  skip_empty_blocks(advisor);
  std::vector<Finding> findings;
  for (const Finding& finding : report.cost->findings) {
    if (finding.rule != "empty") findings.push_back(finding);
  }
  for (const Candidate& candidate : advisor.candidates) findings.push_back(candidate.finding);
  rank(findings);
  report.cost->findings = std::move(findings);
}

/// The stored findings, except those of the withdrawn rule `regrouping`. Reports of the first
/// release can hold it, but the change that it advises measured slower on a GPU.
inline std::vector<Finding> valid_findings(const CostReport& cost) {
  std::vector<Finding> findings;
  for (const Finding& finding : cost.findings) {
    if (finding.rule != "regrouping") findings.push_back(finding);
  }
  return findings;
}

/// A report's stored findings. A report with no modelled time stores none, so its findings are
/// derived here from its counts.
inline std::vector<Finding> find_all(const ReportData& report) {
  if (!supports_findings(report)) return {};
  if (!report.cost) {
    return with_breakdowns_folded(
        report, [](const ReportData& all) { return find_fixes(guess_work(all), all); });
  }
  return valid_findings(*report.cost);
}

}  // namespace dvrprof::detail
