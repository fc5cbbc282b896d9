#include "tools/views/pictures/sheet.hpp"

#include <algorithm>
#include <cmath>

#include "io/text.hpp"
#include "tools/reports/left_out.hpp"
#include "tools/views/pictures/loop_charts.hpp"

namespace tools {
namespace {

using dvrprof::detail::duration;

/// Draws one report's part of the sheet. Sizes are in pixels; `unit_` is the height of a text line.
class Section {
 public:
  Section(const NamedReport& source, const PlotStyle& style)
      : source_(source), style_(style), image_(image_of(source.report)) {
    const ReportData& report = source.report;
    const int frame_side = static_cast<int>(std::max(report.width, report.height));
    const double side = style.panel_size != 0 ? style.panel_size
                        : frame_side > 640    ? frame_side / std::ceil(frame_side / 640.0)
                                              : frame_side * std::ceil(320.0 / frame_side);
    map_ = map_size(report, side);
    panel_width_ = std::max(static_cast<int>(side), 240);
    unit_ = std::max(15, panel_width_ / 22);
    place_panels();
  }

  int width() const { return columns_ * (panel_width_ + unit_) + unit_; }
  int height() const { return heading_height() + (panels_.back().row + 1) * row_height(); }

  void draw(Canvas& canvas, int top, double most_requests) const {
    const ReportData& report = source_.report;
    const int room = width() - 2 * unit_;
    const std::string title =
        report.labels.empty() ? io::printable(source_.name) : io::describe_labels(report);
    const std::string missing = missing_counts(report);
    canvas.write(unit_, top + unit_, missing.empty() ? title : missing + ". " + title,
                 {unit_ * 3 / 2, missing.empty() ? ink : alarm_ink}, room);
    canvas.write(unit_, top + unit_ * 11 / 4, "Simulated: " + io::describe_frame(report),
                 {unit_, pale_ink}, room);

    for (const Panel& panel : panels_) {
      const int x = unit_ + panel.column * (panel_width_ + unit_);
      const int y = top + heading_height() + panel.row * row_height();
      const int map_top = y + unit_ * 5 / 2;
      if (panel.chart) {
        panel.chart->draw(canvas, x, y, panel_width_, row_height() - unit_, unit_);
        continue;
      }
      canvas.write(x, y, panel.metric ? panel.metric->title() : "Render", {unit_ * 11 / 10, ink},
                   panel_width_);
      if (panel.metric) {
        const bool is_rate = panel.metric->is_rate();
        const Scale scale{style_.colours, 0, is_rate ? 1 : panel.most.value_or(most_requests),
                          is_rate};
        canvas.write(x, y + unit_ * 5 / 4, panel.note, small(), panel_width_);
        paste_framed(
            canvas, x, map_top,
            scale.paint(panel.metric->sample(map_.width, map_.height), map_.width, map_.height));
        scale.draw_bar(canvas, x, map_top + map_.height + unit_ / 3, panel_width_, unit_);
        canvas.write(x, map_top + map_.height + unit_ * 9 / 4, left_out(*panel.metric),
                     {small().size, alarm_ink}, panel_width_);
      } else if (image_) {
        paste_framed(canvas, x, map_top, resize(*image_, map_));
      }
    }
  }

 private:
  struct Panel {
    std::optional<Metric> metric;  ///< Empty for the rendered image or a chart.
    std::string note;
    int column, row;
    std::optional<double> most{};  ///< The top of the colour scale, if the map has its own.
    std::optional<Chart> chart{};  ///< Drawn instead of a map, if set.
  };

  TextStyle small() const { return {unit_ * 17 / 20, pale_ink}; }
  int heading_height() const { return unit_ * 19 / 4; }
  int row_height() const { return map_.height + unit_ * 23 / 4; }

  void place_panels() {
    int place = 0;
    const auto add = [&](std::optional<Metric> metric, const std::string& note) {
      panels_.push_back({std::move(metric), note, place % style_.columns, place / style_.columns});
      columns_ = std::max(columns_, place++ % style_.columns + 1);
    };
    const auto add_map = [&](const std::string& choice, const std::string& remark) {
      const Metric metric(MapChoice(choice), source_.report);
      add(metric,
          short_figure(metric.overall(), metric.is_rate()) + (metric.overall() ? remark : ""));
    };
    const auto add_count = [&](const std::string& choice, const dvrprof::PixelMap& counts) {
      add_map(choice, " in all");
      panels_.back().most = round_up_scale(real(*std::max_element(counts.begin(), counts.end())));
    };
    if (image_) add(std::nullopt, "");
    if (const auto& cost = source_.report.cost) {
      const dvrprof::FrameMaps& maps = source_.report.pixels;
      for (const auto& [choice, map] : {std::pair{"cost", &maps.cost}, {"idle", &maps.idle}}) {
        const Metric metric(MapChoice(choice), source_.report);
        add(metric,
            duration(metric.overall().value_or(0) * 1e-9) +
                (map == &maps.cost ? " in all" : " of the modelled " + duration(cost->seconds)));
        panels_.back().most =
            round_up_scale(real(*std::max_element(map->begin(), map->end())) * 1e-3);
      }
    }
    add_map("branching", " overall; 100% is no divergence");
    add_map("activity", " overall; the fraction of its warp's requests");
    add_map("requests", " in all");
    if (const auto& code = source_.report.code) {
      add_count("instructions", code->pixels.instructions);
      add_map("lanes", " overall, in every instruction");
      if (code->shared_requests != 0) add_map("banks", " overall; 100% is one pass a request");
    }
    for (const dvrprof::CounterReport& counter : source_.report.counters)
      add_count("count:" + counter.name, counter.pixels.counts);
    for (const std::string& name : part_names(MetricKind::branch, source_.report))
      add_map("divergence:" + name, " of its executions go both ways");
    for (const dvrprof::LoopReport& loop : source_.report.loops) {
      add_map("utilisation:" + loop.name, " of the loop's lanes are active");
      for (Chart& chart : loop_charts(loop.name, {&loop})) {
        add(std::nullopt, "");
        panels_.back().chart = std::move(chart);
      }
    }
    const std::vector<std::string>& wanted = style_.allocations;
    for (const dvrprof::AllocationReport& allocation : source_.report.allocations) {
      if (wanted.empty() ? allocation.totals.sectors == 0
                         : std::count(wanted.begin(), wanted.end(), allocation.name) == 0)
        continue;
      // Start a new row if an allocation's L1 and L2 maps would not fit side by side.
      if (style_.columns > 1 && place % style_.columns == style_.columns - 1) ++place;
      const dvrprof::Totals& loads = allocation.totals;
      const std::string mark = allocation.estimate ? " (estimate)" : "";
      add_map("l1:" + allocation.name, mark + " of " + io::grouped(loads.sectors) + " sectors");
      add_map("l2:" + allocation.name,
              mark + " of " + io::grouped(loads.sectors - loads.l1_hits) + " L1 misses");
    }
  }

  const NamedReport& source_;
  const PlotStyle& style_;
  std::optional<io::Picture> image_;
  MapSize map_{};
  int panel_width_, unit_;
  int columns_ = 0;
  std::vector<Panel> panels_;
};

}  // namespace

io::Picture draw_sheet(const std::vector<NamedReport>& sources, const PlotStyle& style) {
  check_parts_exist(MetricKind::allocation, sources, style.allocations);
  std::uint64_t most_requests = 0;
  for (const NamedReport& source : sources) {
    const dvrprof::PixelMap& requests = source.report.pixels.requests;
    most_requests = std::max(most_requests, *std::max_element(requests.begin(), requests.end()));
  }
  return draw_sections<Section>(sources, style, round_up_scale(real(most_requests)));
}

}  // namespace tools
