// Turns the execution counts of a frame's basic blocks into the report's instructions, branches and
// shared-memory accesses.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/data.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

class CodeReportMaker {
 public:
  /// `passes` are the passes' names, by OrderedLaunch::pass. fill() moves the maps out of
  /// `counters`.
  CodeReportMaker(const Replay& replay, Counters& counters, const std::vector<std::string>& passes)
      : replay_(replay),
        code_(replay.trace.code),
        counters_(counters),
        pass_names_(passes),
        passes_(passes.size()) {
    for (const auto& [key, tally] : counters.blocks)
      add(key.first, code_.blocks[key.second], tally);
  }

  /// Call it once the report has its loads, stores and atomics, which `report.hooks` is based on.
  void fill(ReportData& report) {
    CodeReport& out = report.code.emplace();
    static_cast<CodeTotals&>(out) = finish(all_);
    for (const auto& [line, totals] : lines_)
      out.lines.push_back({finish(totals), line.file, line.line, line.callers});
    for (std::size_t i = 0; i < passes_.size(); ++i)
      out.passes.push_back({finish(passes_[i]), pass_names_[i]});
    add_scopes(out);
    take_maps(out.pixels, replay_.first_code_map());
    set_headlines(report);

    for (auto& [location, branch] : branches_) {
      branch.report.mapped = branch.map != BlockFacts::no_map;
      if (branch.report.mapped)
        take_maps(branch.report.pixels, MapIndex::of_branch(replay_.first_code_map(), branch.map));
      report.branches.push_back(std::move(branch.report));
    }
    if (hooked_ != 0)
      report.hooks = {hooked_, report.totals.requests + report.stores.requests +
                                   report.atomics.requests + fetches_};
    report.complete &= unseen_.empty();
    for (const std::string& opcode : unseen_)
      report.warnings.push_back("what the instruction " + opcode +
                                " reads or writes is not counted");
  }

 private:
  struct Branch {
    BranchReport report;
    u32 map = BlockFacts::no_map;
  };

  void add(u32 pass, const CodeBlock& block, const BlockTally& tally) {
    const auto add_to_all = [&](u32 location, const CodeTotals& more) {
      for (CodeTotals* const sum :
           {&all_, &passes_[pass], &lines_[InlinedLine::of(code_.locations[location])]}) {
        for_each_count(*sum, [&](const Quantity& entry, std::uint64_t& total) {
          total += more.*entry.member_of<CodeTotals>();
        });
        sum->machine_instructions =
            sum->machine_instructions.value_or(0) + more.machine_instructions.value_or(0);
      }
    };
    for (const LineInstructions& line : block.lines) {
      add_to_all(line.location, {tally.executions * line.instructions,
                                 tally.lanes * line.instructions, tally.executions * line.machine});
    }
    if (block.facts.role == BlockFacts::shared_access)
      add_to_all(block.location, {0, 0, {}, tally.executions, tally.values});
    if (block.facts.role == BlockFacts::shared_atomic)
      add_to_all(block.location, {0, 0, {}, 0, 0, tally.executions});
    if (block.facts.role == BlockFacts::branch) add_branch(block, tally);
    hooked_ += tally.executions * block.hooked_requests;
    fetches_ += tally.executions * block.fetches;
    if (!block.unseen.empty()) unseen_.insert(block.unseen);
  }

  void add_branch(const CodeBlock& block, const BlockTally& tally) {
    const SourceSite& site = code_.locations[block.location];
    Branch& branch = branches_[{InlinedLine::of(site), site.text}];
    BranchReport& out = branch.report;
    branch.map = block.facts.branch_map;
    out.file = site.file;
    out.line = site.line;
    out.code = site.text;
    out.callers = site.callers;
    out.executions += tally.executions;
    out.divergent += tally.divergent;
    out.active_lanes += tally.lanes;
    out.taken_lanes += tally.values;
  }

  /// Converts the machine instructions from sixteenths to whole ones, or drops them if unknown.
  CodeTotals finish(CodeTotals totals) const {
    constexpr u64 unit = LineInstructions::machine_unit;
    const u64 machine = (totals.machine_instructions.value_or(0) + unit / 2) / unit;
    totals.machine_instructions =
        code_.has_machine ? std::optional<std::uint64_t>(machine) : std::nullopt;
    return totals;
  }

  void add_scopes(CodeReport& out) const {
    std::map<std::string, EventTally> scopes;
    for (const auto& [site, tally] : counters_.code_scopes) {
      if (site != 0) scopes[replay_.trace.sites[site].text] += tally;
    }
    for (const auto& scope : scopes) {
      CodeTotals totals;
      for_each_count(totals, [&](const Quantity& entry, std::uint64_t& total) {
        total = scope.second.get(entry.id);
      });
      out.scopes.push_back({totals, scope.first});
    }
  }

  template <class Maps>
  void take_maps(Maps& maps, u32 first) const {
    for_each_count(maps, [&](const Quantity& entry, PixelMap& map) {
      map = std::move(counters_.maps[first + index_in(Subset::maps, entry.id)]);
    });
  }

  const Replay& replay_;
  const Code& code_;
  Counters& counters_;
  const std::vector<std::string>& pass_names_;
  CodeTotals all_;
  std::vector<CodeTotals> passes_;
  std::map<InlinedLine, CodeTotals> lines_;
  std::map<std::pair<InlinedLine, std::string>, Branch> branches_;
  u64 hooked_ = 0, fetches_ = 0;
  std::set<std::string> unseen_;
};

}  // namespace dvrprof::detail
