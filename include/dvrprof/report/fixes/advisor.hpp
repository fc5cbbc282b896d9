// Estimates the gain of a fix: changes the frame's demands as the fix would, for better and for
// worse, and runs the model of time again. Every gain is therefore capped by the next bottleneck.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/fixes/hot_region.hpp"
#include "dvrprof/report/frame_work.hpp"
#include "dvrprof/report/own_lines.hpp"
#include "dvrprof/report/sum.hpp"
#include "dvrprof/report/text.hpp"

namespace dvrprof::detail {

using Parts = std::vector<const WorkPart*>;

/// An optimisation, as the changes that it would make to a frame's work.
struct Fix {
  std::map<u32, Demand> changes;  ///< By pass: what it adds to the demand, mostly negative.
  /// Optional. Edits each launch of the passes in `changes`, after its demand has been changed. It
  /// also gets the launch's index in FrameWork::launches.
  std::function<void(LaunchWork&, std::size_t)> on_launch;
  const WorkPart* worst = nullptr;  ///< The part in which the fix gains the most.

  /// Makes a fix from change(part, demand), which edits a copy of each part's demand.
  template <class Change>
  static Fix of(const Parts& parts, const Change& change) {
    Fix fix;
    double most = 0;
    for (const WorkPart* part : parts) {
      Demand after = part->demand;
      change(*part, after);
      double saved = 0;
      for (const UnitEntry& entry : units) {
        const double old = weight_in(entry.unit, part->demand);
        if (old > 0)
          saved = std::max(saved, part->seconds * (1 - weight_in(entry.unit, after) / old));
      }
      if (saved > most) fix.worst = part;
      most = std::max(most, saved);
      fix.replace(*part, after);
    }
    return fix;
  }

  /// Adds the change from a part's demand to `after`.
  void replace(const WorkPart& part, const Demand& after) {
    Demand& change = changes[part.pass];
    for (u32 i = 0; i < need_count; ++i)
      change.values[i] += after.values[i] - part.demand.values[i];
  }
};

/// A finding without its region of the image, which is slow to find and so is left until ranking.
struct Candidate {
  Finding finding;
  /// Maps, each with a factor. Their weighted sum says where in the image the finding matters.
  std::vector<std::pair<const PixelMap*, double>> weights;
};

class Advisor {
 public:
  /// The least fraction of the frame's time that a finding saves.
  static constexpr double least_gain = 0.03;

  Advisor(const FrameWork& frame, const ReportData& counts) : work(frame), report(counts) {
    for (const AllocationReport& part : report.allocations) allocations_[part.name] = &part;
    for (std::size_t i = 0; report.textures && i < report.textures->allocations.size(); ++i) {
      const AllocationReport& part = report.textures->allocations[i];
      allocations_[texture_name(report, part.name)] = &part;
    }
    if (report.local_memory && !report.local_memory->allocations.empty())
      allocations_[local_name] = &report.local_memory->allocations.front();
  }

  template <class Test>
  Parts parts_where(const Test& test) const {
    Parts found;
    for (const WorkPart& part : work.parts) {
      if (test(part)) found.push_back(&part);
    }
    return found;
  }
  Parts parts_of(u32 pass) const {
    return parts_where([&](const WorkPart& part) { return part.pass == pass; });
  }

  /// The counts of the allocation that a part accesses, or null.
  const AllocationReport* allocation_of(const WorkPart& part) const {
    const auto found = allocations_.find(part.allocation);
    return found == allocations_.end() ? nullptr : found->second;
  }

  /// Whether the parts take enough of the frame's time to try a fix on.
  bool matter(const Parts& parts) const {
    double seconds = 0;
    for (const WorkPart* part : parts) seconds += part->seconds;
    return seconds > least_gain / 4 * work.estimate.seconds;
  }

  /// The index of the longest launch of each pass that takes enough time for a finding.
  std::vector<std::size_t> typical_launches() const {
    std::map<u32, std::size_t> longest;
    for (std::size_t i = 0; i < work.launches.size(); ++i) {
      std::size_t& known = longest.emplace(work.launches[i].pass, i).first->second;
      if (work.estimates[i].seconds > work.estimates[known].seconds) known = i;
    }
    std::vector<std::size_t> typical;
    for (const auto& [pass, launch] : longest) {
      // Blocks that wait for each other cannot be rearranged, since their waits would change.
      if (work.passes[pass].estimate.seconds >= least_gain * work.estimate.seconds &&
          work.launches[launch].waits.empty())
        typical.push_back(launch);
    }
    return typical;
  }

  /// " of NAME" for a finding's text, or nothing if the frame has one pass.
  std::string of_pass(u32 pass) const {
    return work.passes.size() > 1 && !work.passes[pass].name.empty()
               ? " of " + work.passes[pass].name
               : "";
  }

  /// The fraction of the frame's time that the fix saves. It is 0 if that is clearly too little for
  /// a finding.
  double gain(const Fix& fix) const {
    std::vector<std::pair<std::size_t, LaunchWork>> changed;
    double bound = 0;
    for (std::size_t i = 0; i < work.launches.size(); ++i) {
      const auto change = fix.changes.find(work.launches[i].pass);
      if (change == fix.changes.end()) continue;
      LaunchWork& launch = changed.emplace_back(i, work.launches[i]).second;
      apply(change->second, launch);
      if (fix.on_launch) fix.on_launch(launch, i);
      bound += work.estimates[i].seconds * (fix.on_launch ? 1 : quick_gain(i, launch));
    }
    // Stop if even a generous bound is too small: estimate_time() is slow, and most fixes fail.
    constexpr double margin = 2;
    if (margin * bound < least_gain * work.estimate.seconds) return 0;
    double saved = 0;
    for (const auto& [i, launch] : changed)
      saved += work.estimates[i].seconds - estimate_time(launch, work.speeds).seconds;
    return saved / work.estimate.seconds;
  }

  /// Adds a candidate for the caller to describe, or returns null if the fix gains too little. Its
  /// line is that of `fix.worst`, or else the kernel's. Pass `known_gain` if gain() has already
  /// been called for this fix.
  Candidate* propose(const char* rule, const Fix& fix, std::optional<double> known_gain = {}) {
    const double share = known_gain ? *known_gain : gain(fix);
    if (share < least_gain) return nullptr;
    Candidate& candidate = candidates.emplace_back();
    Finding& finding = candidate.finding;
    finding.rule = rule;
    finding.share = share;
    if (fix.worst != nullptr) {
      place_at(fix.worst->site, finding);
    } else {
      place_at_kernel(fix, finding);
    }
    const PixelMap& map = report.pixels.cost.empty() ? report.pixels.requests : report.pixels.cost;
    candidate.weights = {{&map, 1}};
    return &candidate;
  }

  const FrameWork& work;
  const ReportData& report;
  std::vector<Candidate> candidates;

 private:
  /// Applies a pass's change to one of its launches, in proportion to the launch's fraction of the
  /// pass's demand.
  void apply(const Demand& change, LaunchWork& launch) const {
    const Demand& all = work.passes[launch.pass].demand;
    const double of_serial = launch.demand.serial() / std::max(1.0, all.serial());
    for (u32 i = 0; i < need_count; ++i) {
      double& value = launch.demand.values[i];
      const double part = all.values[i] > 0 ? value / all.values[i] : of_serial;
      value = std::max(0.0, value + part * change.values[i]);
    }
  }

  /// Roughly the most that launch `index` can gain by becoming `after`, as a fraction of its time.
  /// A launch is limited by its units or by its longest block, so one of the two has to get
  /// shorter. Its tail can also be a long block's wait for any unit, and then shrinks with that.
  double quick_gain(std::size_t index, const LaunchWork& after) const {
    const Estimate& old = work.estimates[index];
    const LaunchTimer timer(after, work.speeds);
    const double overhead = old.needed[Unit::launch], hertz = work.speeds.hertz;
    const double even = (old.seconds - old.needed[Unit::tail] - overhead) * hertz;
    const double longest = (old.least_seconds - overhead) * hertz;
    double relief = 0;
    for (const UnitEntry& entry : units) {
      if (const double before = weight_in(entry.unit, work.launches[index].demand); before > 0)
        relief = std::max(relief, 1 - weight_in(entry.unit, after.demand) / before);
    }
    return std::max({1 - timer.even_cycles() / even, 1 - timer.longest_cycles() / longest,
                     relief * old.needed[Unit::tail] / old.seconds});
  }

  /// Puts the finding at the site, or at the user's line that calls it if it is in a library.
  static void place_at(const SourceSite& site, Finding& finding) {
    const std::vector<SourceLocation> chain = chain_of(site.file, site.line, site.callers);
    const auto own = chain.begin() + static_cast<std::ptrdiff_t>(first_own_line(chain));
    finding.file = own->file;
    finding.line = own->line;
    finding.callers.assign(own + 1, chain.end());
    finding.code = site.text;
  }

  /// Puts the finding at the declaration of the fix's most expensive kernel. If that is unknown or
  /// in a library, the kernel's most expensive line stands in.
  void place_at_kernel(const Fix& fix, Finding& finding) const {
    const WorkPart* dominant = nullptr;
    for (const WorkPart& part : work.parts) {
      if (fix.changes.count(part.pass) != 0 &&
          (dominant == nullptr || part.seconds > dominant->seconds))
        dominant = &part;
    }
    if (dominant == nullptr) return;
    const SourceLocation& kernel = work.passes[dominant->pass].kernel;
    const SourceSite& site = dominant->site;
    // The kernel goes first, to be judged beside the files of the lines that it runs.
    std::vector<SourceLocation> chain = chain_of(site.file, site.line, site.callers);
    chain.insert(chain.begin(), kernel);
    const bool is_own = kernel.line != 0 && first_own_line(chain) == 0;
    place_at(is_own ? SourceSite{kernel.file, kernel.line, ""} : site, finding);
  }

  std::map<std::string, const AllocationReport*> allocations_;  ///< By WorkPart::allocation.
};

}  // namespace dvrprof::detail
