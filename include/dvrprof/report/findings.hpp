// Reads a report for what is worth changing. docs/report.md gives the rules.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/report/data.hpp"
#include "dvrprof/report/text.hpp"

namespace dvrprof::detail {

class FindingRules {
 public:
  explicit FindingRules(const ReportData& report) : report_(report) {}

  std::vector<Finding> ranked() const {
    std::vector<Finding> findings;
    const auto keep = [&](std::optional<Finding> finding) {
      if (finding) findings.push_back(std::move(*finding));
    };
    keep(report_.code ? divergence(*report_.code) : divergence());
    for (const LoopReport& loop : report_.loops) keep(regrouping(loop));
    for (const AllocationReport& allocation : report_.allocations) {
      // A filter uses little of its sectors whatever the kernel does, and the compiler lays out
      // local memory.
      if (!allocation.estimate && allocation.local.requests == 0) keep(coalescing(allocation));
      keep(split(allocation));
      keep(thrashing(allocation));
    }
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& a, const Finding& b) { return a.share > b.share; });
    findings.resize(std::min<std::size_t>(findings.size(), 6));
    return findings;
  }

 private:
  /// Work is counted in L1 lookups. A request counts as one, and a miss as this many more.
  static constexpr double miss_cost = 8;
  static constexpr double least_share = 0.01;
  static constexpr double enough_lanes = 0.7;
  static constexpr const char* divergence_advice =
      "Give a warp rays that do the same: a compact tile of pixels, shorter lists to search, or "
      "rays regrouped as they end.";

  static double real(u64 count) { return static_cast<double>(count); }
  static double misses(const Traffic& part) {
    return real(part.totals.sectors - part.totals.l1_hits);
  }

  static double split_share(const Totals& loads) {
    return rate(loads.split_requests, loads.requests).value_or(0);
  }

  // The work that each fault causes in a part of the frame, or 0 if the part does not have it.

  static double scattered_work(const Traffic& part) {
    const Totals& loads = part.totals;
    if (loads.used_bytes == 0) return 0;
    const double distinct = real(loads.sectors) * (1 - split_share(loads));
    const double needed = std::max(real(loads.used_bytes) / 32,
                                   real(loads.requests) * distinct / real(loads.sectors));
    return distinct >= 2.5 * needed ? distinct - needed : 0;
  }

  static double split_work(const Traffic& part) {
    const Totals& loads = part.totals;
    // Parts of 16 bytes use half a sector or more, and cannot be made wider.
    const bool curable = split_share(loads) >= 0.25 && loads.used_share() < 0.5;
    return curable ? split_share(loads) * real(loads.sectors + loads.requests) : 0;
  }

  static double idle_work(const Traffic& part) {
    const double busy = part.totals.branching_rate().value_or(1);
    return busy < enough_lanes ? (1 - busy) * real(part.totals.requests) : 0;
  }

  static double evicted_work(const Traffic& part) {
    const double evicted = real(part.l1_misses.evicted);
    return evicted >= 0.25 * misses(part) ? miss_cost * evicted : 0;
  }

  double all_work() const {
    return real(report_.totals.requests + report_.totals.sectors + 1) + miss_cost * misses(report_);
  }

  /// Adds up the work over the lines, for one allocation or for all. Empty if it is not worth a
  /// word.
  std::optional<Finding> start(const char* rule, const AllocationReport* allocation,
                               double (*work_of)(const Traffic&), const Traffic*& worst) const {
    Finding finding;
    finding.rule = rule;
    double most = 0;
    const auto add = [&](const SiteReport& site, const Traffic& part) {
      const double work = work_of(part);
      finding.share += work / all_work();
      if (work <= most) return;
      most = work;
      worst = &part;
      finding.file = site.file;
      finding.line = site.line;
      finding.callers = site.callers;
      finding.code = site.code;
    };
    for (const SiteReport& site : report_.sites) {
      if (allocation == nullptr) add(site, site);
      for (const NamedTraffic& part : site.allocations) {
        if (allocation != nullptr && part.name == allocation->name) add(site, part);
      }
    }
    if (finding.share < least_share) return std::nullopt;
    if (allocation != nullptr) finding.allocation = allocation->name;
    return finding;
  }

  std::optional<Finding> coalescing(const AllocationReport& allocation) const {
    const Traffic* worst = nullptr;
    std::optional<Finding> finding = start("coalescing", &allocation, scattered_work, worst);
    if (!finding) return finding;
    const Totals& loads = worst->totals;
    finding->title = "Loads of " + allocation.name + " are poorly coalesced";
    finding->evidence = "A request takes " +
                        one_decimal(rate(loads.sectors, loads.requests), 1, "") +
                        " sectors, and uses " + percent(loads.used_share()) + " of their bytes.";
    finding->advice =
        "Let a warp's lanes read neighbouring elements: give it a compact tile of pixels, store "
        "the data in the order of use, or make an array of each member.";
    const auto& maps = allocation.pixels;
    finding->region = busiest(
        [&](std::size_t i) { return 32 * real(maps.sectors[i]) - real(maps.used_bytes[i]); });
    return finding;
  }

  std::optional<Finding> split(const AllocationReport& allocation) const {
    const Traffic* worst = nullptr;
    std::optional<Finding> finding = start("split", &allocation, split_work, worst);
    if (!finding) return finding;
    finding->title = "Each value of " + allocation.name + " splits into several requests";
    finding->evidence = "A value takes " +
                        one_decimal(1 / (1 - split_share(worst->totals)), 1, "") +
                        " requests, and each uses " + percent(worst->totals.used_share()) +
                        " of the bytes of its sectors.";
    finding->advice =
        "Align the type to 8 or 16 bytes, and pad it if need be: a float4 is one request, and a "
        "float3 three.";
    finding->region = busiest([&](std::size_t i) { return real(allocation.pixels.sectors[i]); });
    return finding;
  }

  std::optional<Finding> divergence() const {
    const Traffic* worst = nullptr;
    std::optional<Finding> finding = start("divergence", nullptr, idle_work, worst);
    if (!finding) return finding;
    finding->title = "Lanes diverge";
    finding->evidence = "Only " + one_decimal(worst->totals.branching_rate(), 32, "") +
                        " of 32 lanes are active in a request";
    const auto scope = std::max_element(
        report_.scopes.begin(), report_.scopes.end(),
        [](const Traffic& a, const Traffic& b) { return idle_work(a) < idle_work(b); });
    if (scope != report_.scopes.end() && idle_work(*scope) > 0) {
      finding->evidence += "; most are idle in the scope \"" + scope->name + '"';
    }
    finding->evidence += '.';
    finding->advice = divergence_advice;
    const auto& maps = report_.pixels;
    finding->region = busiest(
        [&](std::size_t i) { return real(maps.warp_requests[i]) - real(maps.requests[i]); });
    return finding;
  }

  /// From all instructions, where they are known. Loads alone can give a very different picture.
  std::optional<Finding> divergence(const CodeReport& code) const {
    const auto idle = [](const CodeTotals& part) {
      return 32 * real(part.instructions) - real(part.active_lanes);
    };
    const auto worst = std::max_element(
        code.lines.begin(), code.lines.end(),
        [&](const CodeTotals& a, const CodeTotals& b) { return idle(a) < idle(b); });
    const double busy = code.lane_share().value_or(1);
    if (busy >= enough_lanes || worst == code.lines.end()) return std::nullopt;
    Finding finding;
    finding.rule = "divergence";
    finding.title = "Lanes diverge";
    finding.evidence = "Only " + one_decimal(busy, 32, "") +
                       " of 32 lanes are active in an instruction, and " +
                       one_decimal(worst->lane_share(), 32, "") + " on this line.";
    finding.advice = divergence_advice;
    finding.share = (1 - busy) * real(report_.totals.requests) / all_work();
    finding.file = worst->file;
    finding.line = worst->line;
    finding.callers = worst->callers;
    finding.region = busiest([&](std::size_t i) {
      return 32 * real(code.pixels.instructions[i]) - real(code.pixels.active_lanes[i]);
    });
    return finding;
  }

  /// Moving a warp's worth of items takes about 16 requests, and a check is worth about one. Of the
  /// rules that gain 10 points, the best leaves the fewest requests.
  std::optional<Finding> regrouping(const LoopReport& loop) const {
    double requests = 0;
    for (const ScopeReport& scope : report_.scopes) {
      if (scope.name != loop.name) continue;
      requests = real(scope.totals.requests + scope.stores.requests + scope.atomics.requests);
    }
    const double of_iteration = std::max(4.0, requests / real(loop.iterations + 1));
    const PredictionReport* best = nullptr;
    double least = of_iteration * real(loop.iterations);
    for (const PredictionReport& rule : loop.predictions) {
      const double cost =
          real(rule.iterations) * (of_iteration + 1.0 / std::max(rule.interval, 1U)) +
          real(rule.moved_items) / 2;
      if (cost >= least ||
          loop.utilisation(rule).value_or(0) < loop.utilisation().value_or(1) + 0.1) {
        continue;
      }
      least = cost;
      best = &rule;
    }
    if (best == nullptr) return std::nullopt;

    Finding finding;
    finding.rule = "regrouping";
    finding.title = "Regrouping would fill the idle lanes of the loop \"" + loop.name + '"';
    finding.evidence = "Its utilisation is " + percent(loop.utilisation()) +
                       ". Re-convergence with L = " + std::to_string(best->interval) +
                       " and P = " + one_decimal(best->threshold, 100, "%") + " would reach " +
                       percent(loop.utilisation(*best)) + ", with " + grouped(best->regroupings) +
                       " regroupings that move " + grouped(best->moved_items) + " items.";
    finding.advice =
        "Try it with dvrprof::Scheduler, and compare: it saves instructions but no sectors, and "
        "regrouped lanes share less of the cache.";
    finding.share =
        std::min(1.0, requests * (1 - real(best->iterations) / real(loop.iterations)) / all_work());
    finding.file = loop.file;
    finding.line = loop.line;
    finding.loop = loop.name;
    finding.region = busiest([&](std::size_t i) {
      return 32 * real(loop.pixels.iterations[i]) - real(loop.pixels.active_lanes[i]);
    });
    return finding;
  }

  std::optional<Finding> thrashing(const AllocationReport& allocation) const {
    const Traffic* worst = nullptr;
    std::optional<Finding> finding = start("thrashing", &allocation, evicted_work, worst);
    if (!finding) return finding;
    const u64 evicted = allocation.l1_misses.evicted;
    const Totals& loads = allocation.totals;
    finding->title = "L1 loses " + allocation.name + " before it is used again";
    finding->evidence = percent(rate(evicted, loads.sectors - loads.l1_hits)) +
                        " of its misses are of evicted sectors";
    const auto evictor =
        std::max_element(allocation.evicted_by.begin(), allocation.evicted_by.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    if (evictor != allocation.evicted_by.end()) {
      finding->evidence += "; " + (evictor->first == allocation.name ? "itself" : evictor->first) +
                           " evicted " + percent(rate(evictor->second, evicted)) + " of them";
    }
    finding->evidence += '.';
    if (const std::size_t twice = std::size_t{2} * report_.gpu.l1_ways;
        twice - 1 < allocation.l1_hits_by_ways.size()) {
      finding->evidence += " Twice the L1 would hit " +
                           percent(rate(allocation.l1_hits_by_ways[twice - 1], loads.sectors)) +
                           ", not " + percent(loads.l1_hit_rate()) + '.';
    }
    finding->advice =
        "Shrink what an SM has in hand: put what is used together into the same lines, and give "
        "blocks compact tiles.";
    finding->region = busiest([&](std::size_t i) { return real(allocation.pixels.l2_bytes[i]); });
    return finding;
  }

  /// The rectangle of a quarter of the frame's width and height that has the most weight.
  template <class Weight>
  Region busiest(const Weight& weight) const {
    constexpr u32 cells = 16, span = 4;
    const u32 width = report_.width;
    const u32 height = report_.height;
    std::array<std::array<double, cells>, cells> sums{};
    for (u32 y = 0; y < height; ++y) {
      for (u32 x = 0; x < width; ++x)
        sums[y * cells / height][x * cells / width] += weight(std::size_t{y} * width + x);
    }
    const auto edge = [](u32 cell, u32 side) {
      return static_cast<u32>(divide_up(u64{cell} * side, cells));
    };
    Region best;
    double most = 0;
    for (u32 top = 0; top + span <= cells; ++top) {
      for (u32 left = 0; left + span <= cells; ++left) {
        double sum = 0;
        for (u32 i = 0; i < span * span; ++i) sum += sums[top + i / span][left + i % span];
        if (sum <= most) continue;
        most = sum;
        best = {edge(left, width), edge(top, height), edge(left + span, width) - edge(left, width),
                edge(top + span, height) - edge(top, height)};
      }
    }
    return best;
  }

  const ReportData& report_;
};

}  // namespace dvrprof::detail
