#include "tools/reports/merge.hpp"

#include <dvrprof/report/sum.hpp>

namespace tools {

void add_report(NamedReport& named_sum, const NamedReport& named_more) {
  using namespace dvrprof::detail;
  require_fit(named_sum, named_more, "merge");
  dvrprof::Report& sum = named_sum.report;
  const dvrprof::Report& more = named_more.report;
  add_breakdown(sum, more);
  if (sum.textures && more.textures) add_breakdown(*sum.textures, *more.textures);
  if (!sum.textures) sum.textures = more.textures;
  add_members<std::uint64_t>(sum.recording, more.recording);
  add(sum.pixels_outside_frame, more.pixels_outside_frame);
  add_parts(sum.counters, more.counters, [](auto& counter, const auto& other) {
    add(counter.total, other.total);
    add(counter.calls, other.calls);
    add(counter.pixels.counts, other.pixels.counts);
  });
  add_parts(sum.branches, more.branches, [](auto& branch, const auto& other) {
    add(branch.executions, other.executions);
    add(branch.divergent, other.divergent);
    add(branch.active_lanes, other.active_lanes);
    add(branch.taken_lanes, other.taken_lanes);
    add_members<dvrprof::PixelMap>(branch.pixels, other.pixels);
  });
  sum.replay.warm_l2 |= more.replay.warm_l2;
  sum.launches.insert(sum.launches.end(), more.launches.begin(), more.launches.end());

  sum.complete &= more.complete;
  if (sum.image != more.image) sum.image = {};
  for (auto label = sum.labels.begin(); label != sum.labels.end();) {
    const auto other = more.labels.find(label->first);
    label =
        other != more.labels.end() && *other == *label ? std::next(label) : sum.labels.erase(label);
  }
  for (const std::string& warning : more.warnings) {
    if (std::count(sum.warnings.begin(), sum.warnings.end(), warning) == 0)
      sum.warnings.push_back(warning);
  }
}

}  // namespace tools
