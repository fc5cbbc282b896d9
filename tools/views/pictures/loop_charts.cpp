#include "tools/views/pictures/loop_charts.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/text.hpp"
#include "tools/reports/left_out.hpp"

namespace tools {
namespace {

using dvrprof::LoopReport;
using Versions = std::vector<const LoopReport*>;

std::vector<Chart::Tick> percent_ticks() {
  return {{0, "0%"}, {0.25, "25%"}, {0.5, "50%"}, {0.75, "75%"}, {1, "100%"}};
}

Chart course_chart(const std::string& name, const Versions& versions) {
  Chart chart{name + ": over time", "utilisation, from start to end", percent_ticks(),
              percent_ticks()};
  for (std::size_t i = 0; i < versions.size(); ++i) {
    if (versions[i] == nullptr) continue;
    const auto& [iterations, lanes] = versions[i]->course;
    Chart::Curve& curve = chart.curves.emplace_back(Chart::Curve{curve_colour(i), {}});
    for (std::size_t step = 0; step < iterations.size(); ++step) {
      if (iterations[step] == 0) continue;
      curve.points.push_back({(real(step) + 0.5) / real(iterations.size()),
                              real(lanes[step]) / (32 * real(iterations[step]))});
    }
  }
  return chart;
}

Chart idle_chart(const std::string& name, const Versions& versions) {
  Chart chart{name + ": idle lanes", "iterations with so many lanes idle", {}, {}};
  for (const int idle : {0, 8, 16, 24, 31})
    chart.across.push_back({idle / 31.0, std::to_string(idle)});
  double decades = 1;
  for (const LoopReport* loop : versions) {
    if (loop == nullptr) continue;
    for (const std::uint64_t count : loop->by_idle_lanes)
      decades = std::max(decades, std::ceil(std::log10(real(count))));
  }
  for (int power = 0; power <= decades; ++power)
    chart.up.push_back(
        {power / decades, power == 0 ? "≤1" : short_figure(std::pow(10, power), false)});
  for (std::size_t i = 0; i < versions.size(); ++i) {
    if (versions[i] == nullptr) continue;
    Chart::Curve& curve = chart.curves.emplace_back(Chart::Curve{curve_colour(i), {}});
    for (const std::uint64_t count : versions[i]->by_idle_lanes) {
      curve.points.push_back(
          {real(curve.points.size()) / 31, std::log10(std::max(real(count), 1.0)) / decades});
    }
  }
  return chart;
}

/// Plots predicted lane utilisation against the regrouping threshold, a curve per interval. A
/// threshold of 0 never regroups, so each curve starts at the recorded utilisation.
Chart prediction_chart(const std::string& name, const LoopReport& loop) {
  Chart chart{name + ": if regrouped", "predicted utilisation, by threshold P", percent_ticks(),
              percent_ticks()};
  std::map<std::uint32_t, std::vector<std::array<double, 2>>> by_interval;
  for (const dvrprof::PredictionReport& rule : loop.predictions) {
    auto& points = by_interval[rule.interval];
    if (points.empty()) points.push_back({0, loop.utilisation().value_or(0)});
    points.push_back({rule.threshold, loop.utilisation(rule).value_or(0)});
  }
  for (const auto& [interval, points] : by_interval) {
    const double shade = 0.75 * real(chart.curves.size()) / real(by_interval.size());
    chart.curves.push_back(
        {ColourMap::uniform()(shade), points, "L = " + std::to_string(interval)});
  }
  return chart;
}

}  // namespace

std::vector<Chart> loop_charts(const std::string& name, const Versions& versions) {
  const std::string title = io::printable(name);
  std::vector<Chart> charts = {course_chart(title, versions), idle_chart(title, versions)};
  const auto plain = std::find_if(versions.begin(), versions.end(), [](const LoopReport* loop) {
    return loop != nullptr && !loop->predictions.empty();
  });
  if (plain != versions.end()) charts.push_back(prediction_chart(title, **plain));
  return charts;
}

io::Picture draw_loops(const std::vector<NamedReport>& sources, const PlotStyle& style) {
  const std::vector<std::string> names = part_names(MetricKind::loop, sources);
  if (names.empty()) throw std::runtime_error("there is no loop; mark one with DVRPROF_LOOP");
  const std::vector<std::string> keys = captions(sources);
  const int width = style.panel_size == 0 ? 400 : std::max(style.panel_size, 240);
  const int unit = std::max(15, width / 24), height = width * 4 / 5;
  const long long row_height =
      height + unit * 5LL / 4 * static_cast<long long>(sources.size()) + unit;
  Canvas canvas = blank_canvas(3 * (width + unit) + unit,
                               row_height * static_cast<long long>(names.size()) + unit);
  for (std::size_t row = 0; row < names.size(); ++row) {
    const int top = unit + static_cast<int>(row_height) * static_cast<int>(row);
    Versions versions;
    for (const NamedReport& source : sources) {
      const std::vector<LoopReport>& loops = source.report.loops;
      const auto loop = std::find_if(loops.begin(), loops.end(),
                                     [&](const LoopReport& one) { return one.name == names[row]; });
      const std::size_t i = versions.size();
      const std::string missing = missing_counts(source.report);
      versions.push_back(loop == loops.end() ? nullptr : &*loop);
      canvas.write(unit, top + height + unit * 5 / 4 * static_cast<int>(i),
                   "■ " + (missing.empty() ? "" : missing + ". ") + io::printable(keys[i]) + ": " +
                       short_figure(loop == loops.end() ? std::nullopt : loop->utilisation(), true),
                   {unit, curve_colour(i)}, 3 * width);
    }
    int left = unit;
    for (const Chart& chart : loop_charts(names[row], versions)) {
      chart.draw(canvas, left, top, width, height, unit);
      left += width + unit;
    }
  }
  return canvas.picture();
}

}  // namespace tools
