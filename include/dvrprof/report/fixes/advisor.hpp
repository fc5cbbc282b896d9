// Tries a fix: changes a frame's demands as it would, and runs the model of time again. So the
// next limit caps every gain.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/frame_work.hpp"
#include "dvrprof/report/text.hpp"

namespace dvrprof::detail {

using Parts = std::vector<const WorkPart*>;

struct Fix {
  std::map<u32, Demand> changes;  ///< By pass: what it adds to the demand. Mostly that is negative.
  /// If set, it is given each launch of those passes afterwards.
  std::function<void(LaunchWork&)> on_launch;
  /// What remains at least of the longest block's time. One ray is no shorter for having company.
  double longest_block = 0;
  const WorkPart* worst = nullptr;  ///< Where it saves the most.

  /// Calls change(part, demand) with a copy of each part's demand.
  template <class Change>
  static Fix of(const Parts& parts, const Change& change) {
    Fix fix;
    double most = 0;
    for (const WorkPart* part : parts) {
      Demand after = part->demand, before = part->demand;
      change(*part, after);
      double saved = 0;
      for (const UnitEntry& entry : units) {
        const double old = weight_in(entry.unit, before);
        if (old > 0)
          saved = std::max(saved, part->seconds * (1 - weight_in(entry.unit, after) / old));
      }
      if (saved > most) fix.worst = part;
      most = std::max(most, saved);
      before *= -1;
      fix.changes[part->pass] += after += before;
    }
    return fix;
  }
};

/// A finding that has no region yet. Finding one takes a pass over the frame.
struct Candidate {
  Finding finding;
  std::function<double(std::size_t pixel)> weight;
};

class Advisor {
 public:
  Advisor(const FrameWork& frame, const ReportData& counts) : work(frame), report(counts) {}

  template <class Test>
  Parts parts_where(const Test& test) const {
    Parts found;
    for (const WorkPart& part : work.parts) {
      if (test(part)) found.push_back(&part);
    }
    return found;
  }

  /// Whether they take enough of the frame's time to try a fix on.
  bool matter(const Parts& parts) const {
    double seconds = 0;
    for (const WorkPart* part : parts) seconds += part->seconds;
    return seconds > least_gain / 4 * work.estimate.seconds;
  }

  /// The share of the frame's time that the fix saves.
  double gain(const Fix& fix) const {
    double saved = 0;
    for (std::size_t i = 0; i < work.launches.size(); ++i) {
      const auto change = fix.changes.find(work.launches[i].pass);
      if (change == fix.changes.end()) continue;
      LaunchWork launch = work.launches[i];
      apply(change->second, fix.longest_block, launch);
      if (fix.on_launch) fix.on_launch(launch);
      saved += work.estimates[i].seconds - estimate_time(launch, work.speeds).seconds;
    }
    return saved / work.estimate.seconds;
  }

  /// Returns a new finding, for the caller to describe; or null if the fix is not worth a word.
  Candidate* propose(const char* rule, const Fix& fix, bool at_most = false) {
    const double share = gain(fix);
    if (!is_worth_it(share, at_most)) return nullptr;
    Candidate& candidate = candidates.emplace_back();
    Finding& finding = candidate.finding;
    finding.rule = rule;
    finding.share = share;
    finding.at_most = at_most;
    if (const WorkPart* const worst = fix.worst != nullptr ? fix.worst : most_expensive_in(fix)) {
      finding.file = worst->site.file;
      finding.line = worst->site.line;
      finding.code = worst->site.text;
      finding.callers = worst->site.callers;
    }
    const PixelMap& map = report.pixels.cost.empty() ? report.pixels.requests : report.pixels.cost;
    candidate.weight = [&map](std::size_t i) { return real(map[i]); };
    return &candidate;
  }

  static bool is_worth_it(double share, bool at_most) {
    return share >= (at_most ? 3 : 1) * least_gain;
  }

  const FrameWork& work;
  const ReportData& report;
  std::vector<Candidate> candidates;

 private:
  static constexpr double least_gain = 0.03;

  /// Each launch and block is taken to have its even part of the pass's change.
  void apply(const Demand& change, double longest_block, LaunchWork& launch) const {
    const Demand& all = work.passes[launch.pass].demand;
    const double before = launch.demand.serial();
    for (u32 i = 0; i < need_count; ++i) {
      double& value = launch.demand.values[i];
      const double part =
          all.values[i] > 0 ? value / all.values[i] : before / std::max(1.0, all.serial());
      value = std::max(0.0, value + part * change.values[i]);
    }
    if (before == 0) return;
    const auto factor = static_cast<float>(launch.demand.serial() / before);
    // The longest rays are taken to end up in the longest fiftieth of the blocks.
    std::vector<LaunchWork::Block*> blocks;
    for (LaunchWork::Block& block : launch.blocks) blocks.push_back(&block);
    std::stable_sort(blocks.begin(), blocks.end(),
                     [](const auto* a, const auto* b) { return a->longest > b->longest; });
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      blocks[i]->longest *=
          50 * i < blocks.size() ? std::max(factor, static_cast<float>(longest_block)) : factor;
      blocks[i]->sum = std::max(blocks[i]->longest, blocks[i]->sum * factor);
    }
  }

  const WorkPart* most_expensive_in(const Fix& fix) const {
    const WorkPart* most_expensive = nullptr;
    for (const WorkPart& part : work.parts) {
      if (fix.changes.count(part.pass) != 0 &&
          (most_expensive == nullptr || part.seconds > most_expensive->seconds))
        most_expensive = &part;
    }
    return most_expensive;
  }
};

inline void scale(Demand& demand, std::initializer_list<Need> needs, double factor) {
  for (const Need need : needs) demand[need] *= factor;
}

}  // namespace dvrprof::detail
