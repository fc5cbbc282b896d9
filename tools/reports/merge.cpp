#include "tools/reports/merge.hpp"

#include <dvrprof/report/sum.hpp>

namespace tools {
namespace {

/// The two frames' courses are laid over each other. A prediction needs both.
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

}  // namespace

void add_report(NamedReport& named_sum, const NamedReport& named_more) {
  using namespace dvrprof::detail;
  require_fit(named_sum, named_more, "merge");
  dvrprof::Report& sum = named_sum.report;
  const dvrprof::Report& more = named_more.report;
  add_breakdown(sum, more);
  if (sum.textures && more.textures) add_breakdown(*sum.textures, *more.textures);
  if (!sum.textures) sum.textures = more.textures;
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
  add_parts(sum.branches, more.branches, add_totals_and_maps);
  add_parts(sum.loops, more.loops, add_loop);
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
