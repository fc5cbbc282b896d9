#include "tools/views/pictures/overview.hpp"

#include <algorithm>

#include "io/text.hpp"
#include "tools/reports/left_out.hpp"

namespace tools {
namespace {

using dvrprof::detail::duration;

/// Draws one report's overview. Sizes are in pixels; by default it fits a 1366x768 screen.
class Overview {
 public:
  Overview(const NamedReport& source, const PlotStyle& style)
      : source_(source),
        report_(source.report),
        style_(style),
        image_(image_of(report_)),
        maps_(overview_maps(report_)) {
    const double wide = real(report_.width) / real(std::max(report_.width, report_.height));
    const double high = real(report_.height) / real(std::max(report_.width, report_.height));
    const double side = style.panel_size != 0 ? style.panel_size : std::min(320 / wide, 232 / high);
    map_ = map_size(report_, side);
    panel_width_ = std::max(map_.width, 320);
    unit_ = std::max(15, panel_width_ / 22);
  }

  int width() const { return columns * (panel_width_ + unit_) + unit_; }
  int height() const {
    return heading_height() + (panels() + columns - 1) / columns * row_height();
  }

  void draw(Canvas& canvas, int top) const {
    draw_heading(canvas, top);
    int place = 0;
    const auto next = [&] {
      const std::pair corner(unit_ + place % columns * (panel_width_ + unit_),
                             top + heading_height() + place / columns * row_height());
      ++place;
      return corner;
    };
    if (image_) {
      const auto [x, y] = next();
      canvas.write(x, y, "Render", title(), panel_width_);
      paste_framed(canvas, x, y + map_offset(), resize(*image_, map_));
    }
    for (const std::string& map : maps_) {
      const auto [x, y] = next();
      draw_map(canvas, x, y, MapChoice(map));
    }
  }

 private:
  static constexpr int columns = 4;

  int panels() const { return static_cast<int>(maps_.size()) + (image_ ? 1 : 0); }
  int heading_height() const { return unit_ * 6; }
  int map_offset() const { return unit_ * 5 / 2; }
  int row_height() const { return map_.height + unit_ * 13 / 2; }
  TextStyle title() const { return {unit_ * 11 / 10, ink}; }
  TextStyle small() const { return {unit_ * 9 / 10, pale_ink}; }

  void draw_heading(Canvas& canvas, int top) const {
    using namespace dvrprof::detail;
    const int room = width() - 2 * unit_;
    const TextStyle large{unit_ * 4 / 3, ink};
    const std::string missing = missing_counts(report_);
    canvas.write(unit_, top + unit_ * 2 / 3, printable(headline(missing)),
                 {large.size, missing.empty() ? ink : alarm_ink}, room);
    canvas.write(
        unit_, top + unit_ * 9 / 4,
        printable("To change: " + describe_first_change(report_, source_.report.findings())), large,
        room);
    const std::string name =
        report_.labels.empty() ? printable(source_.name) : describe_labels(report_);
    canvas.write(unit_, top + unit_ * 4, name + ". Simulated: " + describe_frame(report_), small(),
                 room);
  }

  std::string headline(const std::string& missing) const {
    using namespace dvrprof::detail;
    if (!missing.empty() && (!report_.cost || !has_counts(report_))) return missing;
    if (report_.measured && missing.empty()) return describe_time(report_);
    if (!report_.cost) return "Time: " + describe_time(report_);
    const std::string time = duration(report_.cost->seconds) +
                             (report_.sample.region.width == 0 ? "" : " for the region alone");
    if (!missing.empty())
      return missing + ". The modelled " + time_name(report_) + " of that part is " + time;
    if (sees_instructions(*report_.cost))
      return "Modelled at " + time + ". The limit is " + describe_limit(report_);
    return "Modelled memory time: " + time +
           ". This capture sees no instructions, so the frame's time and limit are unknown";
  }

  /// The buffer's branching rate and L1 hit rate, for a map's caption; empty if it had no loads.
  std::string describe_buffer(const std::string& name) const {
    for (const dvrprof::AllocationReport& part : report_.allocations) {
      const dvrprof::Totals& loads = part.totals;
      if (part.name != name || loads.requests == 0) continue;
      return "; lanes " + io::percent(loads.branching_rate()) + ", L1 hit " +
             io::percent(loads.l1_hit_rate());
    }
    return "";
  }

  void draw_map(Canvas& canvas, int x, int y, const MapChoice& choice) const {
    const Metric metric(choice, report_);
    const std::vector<double> values = metric.sample(map_.width, map_.height);
    std::string name = metric.title(), note = short_figure(metric.overall(), metric.is_rate());
    if (report_.cost) {
      const double seconds = metric.overall().value_or(0) * 1e-9;
      const double whole =
          choice.kind->of == MetricKind::measured ? seconds : report_.cost->seconds;
      note = duration(seconds) + ", " + io::percent(seconds / std::max(whole, 1e-15)) +
             describe_buffer(choice.part.value_or(""));
      if (choice.part)
        name = io::printable(*choice.part) + ", ns of " + dvrprof::detail::time_name(report_);
    }
    const Scale scale =
        metric.is_rate() ? Scale{style_.colours, 0, 1, true} : fitted_scale(style_.colours, values);
    canvas.write(x, y, name, title(), panel_width_);
    canvas.write(x, y + unit_ * 5 / 4, note, small(), panel_width_);
    paste_framed(canvas, x, y + map_offset(), scale.paint(values, map_.width, map_.height));
    const int below = y + map_offset() + map_.height + unit_ / 3;
    scale.draw_bar(canvas, x, below, std::max(map_.width, 14 * unit_), unit_);
    canvas.write(x, below + 2 * unit_, left_out(metric), {small().size, alarm_ink}, panel_width_);
  }

  const NamedReport& source_;
  const ReportData& report_;
  const PlotStyle& style_;
  std::optional<io::Picture> image_;
  std::vector<std::string> maps_;
  MapSize map_{};
  int panel_width_, unit_;
};

}  // namespace

std::vector<std::string> overview_maps(const ReportData& report) {
  const std::size_t most = report.image.empty() ? 8 : 7;
  std::vector<std::string> maps;
  if (const auto& cost = report.cost) {
    maps = {"cost", "idle"};
    if (report.measured) maps.insert(maps.begin(), "time");
    const auto seconds = [&](const dvrprof::NamedCost& part) {
      return part.pixels.cost.empty() || part.seconds < 0.02 * cost->seconds ? 0 : part.seconds;
    };
    for (const dvrprof::NamedCost* part : dvrprof::detail::heaviest(cost->buffers, seconds))
      maps.push_back("buffer:" + part->name);
  } else {
    maps = {"branching", "requests"};
    const auto misses = [](const dvrprof::AllocationReport& part) {
      return part.totals.sectors - part.totals.l1_hits;
    };
    for (const auto* part : dvrprof::detail::heaviest(report.allocations, misses))
      maps.push_back("l2-bytes:" + part->name);
  }
  maps.resize(std::min(maps.size(), most));
  return maps;
}

io::Picture draw_overview(const std::vector<NamedReport>& reports, const PlotStyle& style) {
  return draw_sections<Overview>(reports, style);
}

}  // namespace tools
