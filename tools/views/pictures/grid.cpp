#include "tools/views/pictures/grid.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "io/text.hpp"
#include "tools/reports/left_out.hpp"
#include "tools/views/text/verdict.hpp"

namespace tools {
namespace {

using Values = std::vector<double>;

/// A quantile of the maps' absolute values, ignoring NaN. `fraction` is from 0 to 1.
double quantile(const std::vector<Values>& maps, double fraction) {
  Values all;
  for (const Values& map : maps) {
    for (const double value : map) {
      if (!std::isnan(value)) all.push_back(std::abs(value));
    }
  }
  if (all.empty()) return 0;
  const auto at = all.begin() + std::lround(fraction * static_cast<double>(all.size() - 1));
  std::nth_element(all.begin(), at, all.end());
  return *at;
}

Scale value_scale(const std::vector<Values>& maps, bool is_rate, const PlotStyle& style) {
  if (is_rate) {
    const double span = style.fit ? round_up_scale(100 * (1 - quantile(maps, 0.02))) / 100 : 1;
    return {style.colours, 1 - std::min(span, 1.0), 1, true};
  }
  if (style.fit && !style.logarithmic) {
    Values all;
    for (const Values& map : maps) all.insert(all.end(), map.begin(), map.end());
    return fitted_scale(style.colours, std::move(all));
  }
  const double high = round_up_scale(quantile(maps, 1));
  return {style.colours, 0, high, false, style.logarithmic};
}

Scale difference_scale(const std::vector<Values>& maps, bool is_rate, const PlotStyle& style) {
  const double most = is_rate ? round_up_scale(100 * quantile(maps, 0.99)) / 100
                              : round_up_scale(quantile(maps, 0.99));
  return {ColourMap::diverging(),  -most, most, is_rate, style.logarithmic && !is_rate,
          quantile(maps, 1) > most};
}

std::string change_text(const Metric& before, const Metric& after) {
  const std::optional<double> a = before.overall();
  const std::optional<double> b = after.overall();
  if (!a || !b || (!after.is_rate() && *a == 0)) return "";
  return " (" +
         (after.is_rate() ? io::signed_decimal(*b - *a, 100, " points")
                          : io::signed_decimal(*b / *a - 1, 100, "%")) +
         ')';
}

/// Lays out and draws the grid of maps. Sizes are in pixels; `unit_` is the height of a text line.
class Grid {
 public:
  Grid(const std::vector<NamedReport>& reports, const PlotStyle& style)
      : reports_(reports),
        style_(style),
        side_(style.panel_size != 0 ? style.panel_size
              : reports.size() > 4  ? 256
                                    : 384),
        unit_(std::max(15, side_ / 14)),
        key_width_(14 * unit_),
        column_width_(std::max(side_, 8 * unit_)) {
    for (const NamedReport& source : reports)
      map_height_ = std::max(map_height_, map_size(source.report, side_).height);
    row_height_ = std::max(map_height_ + 2 * unit_, 10 * unit_);
  }

  io::Picture draw() const {
    const int top = 4 * unit_;
    const auto rows = static_cast<long long>(style_.maps.size());
    Canvas canvas = blank_canvas(left_of(reports_.size()), top + rows * row_height_ + 2LL * unit_);
    draw_captions(canvas);
    int y = top;
    for (const std::string& map : style_.maps) {
      if (map == "image") {
        draw_images(canvas, y);
      } else {
        draw_row(canvas, y, MapChoice(map));
      }
      y += row_height_;
    }
    canvas.write(unit_, y, footnote(), small(), left_of(reports_.size()) - 2 * unit_);
    return canvas.picture();
  }

 private:
  TextStyle small() const { return {unit_ * 17 / 20, pale_ink}; }
  int left_of(std::size_t column) const {
    return key_width_ + 2 * unit_ + static_cast<int>(column) * (column_width_ + unit_ / 2);
  }

  std::string footnote() const {
    std::set<std::string> frames;
    for (const NamedReport& source : reports_) frames.insert(io::describe_frame(source.report));
    return fmt::format("Simulated. {}. Below each map is the frame's figure.",
                       fmt::join(frames, ". "));
  }

  void draw_captions(Canvas& canvas) const {
    const std::vector<std::string> texts = captions(reports_);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      std::string first;
      std::string second = io::printable(texts[i]);
      const TextStyle style{unit_, ink};
      const std::size_t comma = second.find(", ", second.size() / 4);
      if (Canvas::measure(second, style) > column_width_ && comma != std::string::npos) {
        first = second.substr(0, comma + 1);
        second.erase(0, comma + 2);
      }
      const std::string missing = missing_counts(reports_[i].report);
      canvas.write(left_of(i), unit_ / 4, missing.substr(0, missing.find(':')), {unit_, alarm_ink},
                   column_width_);
      canvas.write(left_of(i), unit_ * 11 / 8, first, style, column_width_);
      canvas.write(left_of(i), unit_ * 5 / 2, second, style, column_width_);
    }
  }

  void draw_images(Canvas& canvas, int y) const {
    canvas.write(unit_, y, "Render", {unit_ * 11 / 10, ink}, key_width_);
    for (std::size_t i = 0; i < reports_.size(); ++i) {
      const ReportData& report = reports_[i].report;
      if (const auto image = image_of(report)) {
        paste_framed(canvas, left_of(i), y, resize(*image, map_size(report, side_)));
      } else {
        canvas.write(left_of(i), y, "no image", small(), column_width_);
      }
    }
  }

  /// The title and subtitle of a row of maps.
  std::pair<std::string, std::string> heading_of(const MapChoice& choice) const {
    const MetricKind& kind = *choice.kind;
    const std::string title = with_time_name(kind.title, common_time_name(reports_));
    const std::string part = io::printable(choice.part.value_or(""));
    if (const std::size_t of = title.find(" of "); kind.is_time() && of != std::string::npos) {
      if (!choice.part) return {title.substr(0, of), title.substr(of + 1)};
      return {title.substr(0, of) + ", ns", kind.id + (' ' + part)};
    }
    return {title, choice.part                         ? part
                   : kind.of == MetricKind::allocation ? "all allocations"
                   : kind.of == MetricKind::branch     ? "all branches"
                   : kind.of == MetricKind::loop       ? "all loops"
                                                       : ""};
  }

  /// Formats a whole-frame value, and adds "of memory time" if the row's title does not say so.
  std::string figure_of(const Metric& metric) const {
    if (!metric.choice().kind->is_time()) return short_figure(metric.overall(), metric.is_rate());
    const std::string name = dvrprof::detail::time_name(metric.report());
    return dvrprof::detail::duration(metric.overall().value_or(0) * 1e-9) +
           (name == common_time_name(reports_) ? "" : " of " + name);
  }

  /// Whether the report in `column` can be compared with the first report on this metric.
  bool is_comparable(std::size_t column, const MetricKind& kind) const {
    return (kind.is_time() ? why_times_differ : why_not_comparable)(reports_[0], reports_[column])
        .empty();
  }

  void draw_row(Canvas& canvas, int y, const MapChoice& choice) const {
    const bool is_rate = choice.kind->is_rate();
    std::vector<Metric> metrics;
    std::vector<Values> maps, changes;
    for (const NamedReport& source : reports_) {
      const MapSize size = map_size(source.report, side_);
      Values values = metrics.emplace_back(choice, source.report).sample(size.width, size.height);
      const bool subtracts = style_.difference && !maps.empty();
      for (std::size_t i = 0; subtracts && i < values.size(); ++i) values[i] -= maps[0][i];
      if (subtracts && choice.kind->is_time() && !is_comparable(metrics.size() - 1, *choice.kind))
        std::fill(values.begin(), values.end(), NAN);
      (subtracts ? changes : maps).push_back(std::move(values));
    }
    const Scale of_maps = value_scale(maps, is_rate, style_);
    const Scale of_changes = difference_scale(changes, is_rate, style_);

    const auto [title, of] = heading_of(choice);
    canvas.write(unit_, y, title, {unit_ * 11 / 10, ink}, key_width_);
    canvas.write(unit_, y + unit_ * 11 / 8, of, {unit_, ink}, key_width_);
    of_maps.draw_bar(canvas, unit_, y + 3 * unit_, key_width_, unit_);
    if (!changes.empty()) {
      canvas.write(unit_, y + unit_ * 23 / 4, "Change from the first column", small(), key_width_);
      of_changes.draw_bar(canvas, unit_, y + 7 * unit_, key_width_, unit_);
    }
    for (std::size_t i = 0; i < reports_.size(); ++i) {
      const MapSize size = map_size(reports_[i].report, side_);
      const bool is_change = i >= maps.size();
      paste_framed(canvas, left_of(i), y,
                   is_change ? of_changes.paint(changes[i - 1], size.width, size.height)
                             : of_maps.paint(maps[i], size.width, size.height));
      canvas.write(left_of(i), y + size.height + unit_ / 4,
                   metrics[i].is_missing()
                       ? "no data: this report has no such map"
                       : figure_of(metrics[i]) + (!is_change ? ""
                                                  : is_comparable(i, *choice.kind)
                                                      ? change_text(metrics[0], metrics[i])
                                                      : " (not comparable)"),
                   small(), column_width_);
      canvas.write(left_of(i), y + size.height + unit_ * 9 / 8, left_out(metrics[i]),
                   {unit_ * 3 / 4, alarm_ink}, column_width_);
    }
  }

  const std::vector<NamedReport>& reports_;
  const PlotStyle& style_;
  int side_, unit_, key_width_, column_width_;
  int map_height_ = 0, row_height_ = 0;
};

}  // namespace

io::Picture draw_grid(const std::vector<NamedReport>& reports, const PlotStyle& style) {
  for (const std::string& map : style.maps) {
    if (map == "image") continue;
    const MapChoice choice(map);
    if (choice.part) check_parts_exist(choice.kind->of, reports, {*choice.part});
    if (choice.kind->of < MetricKind::code || !part_names(choice.kind->of, reports).empty())
      continue;
    throw std::runtime_error("the map " + map +
                             (choice.kind->of == MetricKind::code
                                  ? " needs a report from dvrprof run"
                                  : " needs a report with a cost; profile the frame again"));
  }
  if (style.difference) {
    if (reports.size() < 2) throw std::runtime_error("--difference needs two reports or more");
    for (const NamedReport& other : reports) require_same_size(reports[0], other, "subtract");
  }
  return Grid(reports, style).draw();
}

}  // namespace tools
