#include "tools/sheet.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "support/text.hpp"
#include "tools/canvas.hpp"

namespace tools {
namespace {

constexpr support::Rgb paper = {255, 255, 255};
constexpr support::Rgb ink = {24, 26, 32};
constexpr support::Rgb pale_ink = {88, 92, 102};
constexpr support::Rgb alarm = {200, 30, 30};

/// One report's part of the sheet. Sizes are in pixels, and text grows with the panels.
class Section {
 public:
  Section(const SheetSource& source, const SheetStyle& style) : source_(source), style_(style) {
    const ReportData& report = source.report;
    if (report.width == 0 || report.height == 0)
      throw std::runtime_error(source.name + ": the frame has no pixels");
    const int frame_side = static_cast<int>(std::max(report.width, report.height));
    const double side = style.panel_size != 0 ? style.panel_size
                        : frame_side > 640    ? frame_side / std::ceil(frame_side / 640.0)
                                              : frame_side * std::ceil(320.0 / frame_side);
    // A frame that is only a strip is stretched until it can be seen.
    map_width_ = std::max(24, static_cast<int>(std::lround(report.width * side / frame_side)));
    map_height_ = std::max(24, static_cast<int>(std::lround(report.height * side / frame_side)));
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
        report.labels.empty() ? support::printable(source_.name) : support::describe_labels(report);
    canvas.write(unit_, top + unit_, title, {unit_ * 3 / 2, ink}, room);
    const int second_line = top + unit_ * 11 / 4;
    const std::string warning =
        report.complete ? "" : "INCOMPLETE: only part of the frame was recorded.  ";
    const int indent = Canvas::measure(warning, {unit_, alarm});
    canvas.write(unit_, second_line, warning, {unit_, alarm}, room);
    canvas.write(unit_ + indent, second_line,
                 support::describe_frame(report) + "; hit rates are simulated", {unit_, pale_ink},
                 room - indent);

    for (const Panel& panel : panels_) {
      const int x = unit_ + panel.column * (panel_width_ + unit_);
      const int y = top + heading_height() + panel.row * row_height();
      const int map_top = y + unit_ * 5 / 2;
      canvas.write(x, y, panel.metric ? panel.metric->title : "Render", {unit_ * 11 / 10, ink},
                   panel_width_);
      // A frame, since afmhot ends in the white of the paper.
      canvas.fill(x - 1, map_top - 1, map_width_ + 2, map_height_ + 2, pale_ink);
      if (panel.metric) {
        const double end = panel.metric->is_rate ? 1 : most_requests;
        canvas.write(x, y + unit_ * 5 / 4, panel.metric->note, small(), panel_width_);
        canvas.paste(
            x, map_top,
            draw_metric(*panel.metric, report, map_width_, map_height_, style_.colours, end));
        draw_bar(canvas, x, map_top + map_height_ + unit_ / 3, panel.metric->is_rate, end);
      } else if (source_.render) {
        canvas.paste(x, map_top, resize(*source_.render, map_width_, map_height_));
      }
    }
  }

 private:
  struct Panel {
    std::optional<Metric> metric;  ///< Or else the render.
    int column, row;
  };

  TextStyle small() const { return {unit_ * 17 / 20, pale_ink}; }
  int heading_height() const { return unit_ * 19 / 4; }
  int row_height() const { return map_height_ + unit_ * 23 / 4; }

  void place_panels() {
    int place = 0;
    const auto add = [&](std::optional<Metric> metric) {
      panels_.push_back({std::move(metric), place % style_.columns, place / style_.columns});
      columns_ = std::max(columns_, place++ % style_.columns + 1);
    };
    if (source_.render) add(std::nullopt);
    for (Metric& metric : frame_metrics(source_.report)) add(std::move(metric));
    const std::vector<std::string>& wanted = style_.allocations;
    for (const dvrprof::AllocationReport& allocation : source_.report.allocations) {
      if (wanted.empty() ? allocation.totals.sectors == 0
                         : std::count(wanted.begin(), wanted.end(), allocation.name) == 0)
        continue;
      // An allocation's two maps stay side by side.
      if (style_.columns > 1 && place % style_.columns == style_.columns - 1) ++place;
      for (Metric& metric : allocation_metrics(allocation)) add(std::move(metric));
    }
  }

  static std::string tick_label(double value, bool is_rate) {
    std::ostringstream text;
    if (is_rate) {
      text << value * 100 << '%';
    } else if (value >= 1000) {
      text << value / (value >= 1e6 ? 1e6 : 1e3) << (value >= 1e6 ? 'M' : 'k');
    } else {
      text << value;
    }
    return text.str();
  }

  void draw_bar(Canvas& canvas, int x, int y, bool is_rate, double end) const {
    const int thickness = unit_ * 2 / 3;
    const int label_top = y + thickness + unit_ / 3;
    const int swatch = Canvas::measure("no data", small());
    const int length = panel_width_ - (is_rate ? swatch + unit_ : 0);
    canvas.fill(x, y, length, thickness, pale_ink);
    for (int i = 1; i < length - 1; ++i) {
      canvas.fill(x + i, y + 1, 1, thickness - 2, style_.colours((i - 1.0) / (length - 3)));
    }
    const int steps = length < 14 * unit_ ? 2 : 4;
    for (int step = 0; step <= steps; ++step) {
      const int at = (length - 1) * step / steps;
      const std::string label = tick_label(end * step / steps, is_rate);
      const int width = Canvas::measure(label, small());
      canvas.fill(x + at, y + thickness, 1, unit_ / 4, pale_ink);
      canvas.write(x + std::max(0, std::min(at - width / 2, length - width)), label_top, label,
                   small(), width);
    }
    if (!is_rate) return;
    canvas.fill(x + panel_width_ - swatch, y, swatch, thickness, ColourMap::no_data);
    canvas.write(x + panel_width_ - swatch, label_top, "no data", small(), swatch);
  }

  const SheetSource& source_;
  const SheetStyle& style_;
  int map_width_, map_height_, panel_width_, unit_;
  int columns_ = 0;
  std::vector<Panel> panels_;
};

void check_allocations_exist(const std::vector<SheetSource>& sources,
                             const std::vector<std::string>& wanted) {
  std::vector<std::string> known;
  std::string list;
  for (const SheetSource& source : sources) {
    for (const dvrprof::AllocationReport& allocation : source.report.allocations) {
      if (std::count(known.begin(), known.end(), allocation.name) != 0) continue;
      known.push_back(allocation.name);
      list += (list.empty() ? "\"" : ", \"") + allocation.name + '"';
    }
  }
  const auto unknown = std::find_if(wanted.begin(), wanted.end(), [&](const std::string& name) {
    return std::count(known.begin(), known.end(), name) == 0;
  });
  if (unknown == wanted.end()) return;
  throw std::runtime_error("there is no allocation \"" + *unknown + "\"; there are " +
                           (list.empty() ? "none" : list));
}

}  // namespace

support::Picture draw_sheet(const std::vector<SheetSource>& sources, const SheetStyle& style) {
  check_allocations_exist(sources, style.allocations);
  std::vector<Section> sections;
  int width = 0;
  long long height = 0;
  std::uint64_t most_requests = 0;
  for (const SheetSource& source : sources) {
    const Section& section = sections.emplace_back(source, style);
    width = std::max(width, section.width());
    height += section.height();
    const dvrprof::PixelMap& requests = source.report.pixels.requests;
    most_requests = std::max(most_requests, *std::max_element(requests.begin(), requests.end()));
  }
  if (width * height > 250'000'000) {
    throw std::runtime_error("the sheet would have " + std::to_string(width) + 'x' +
                             std::to_string(height) +
                             " pixels; lower --panel-size or choose maps with --allocation");
  }
  Canvas canvas(width, static_cast<int>(height), paper);
  int top = 0;
  for (const Section& section : sections) {
    section.draw(canvas, top, round_up_scale(static_cast<double>(most_requests)));
    top += section.height();
  }
  return canvas.picture();
}

}  // namespace tools
