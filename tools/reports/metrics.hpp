// The maps that can be drawn from a report. Plots and the viewer both follow this table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/reports/report_file.hpp"

namespace tools {

/// One term of a metric's sum: the per-pixel map of a quantity, times a factor.
struct Term {
  dvrprof::detail::Count count;
  double factor;

  const char* key() const { return quantity(count).name; }
};

/// The definition of a metric. Its value is sum(part) / sum(whole), so it is defined for any group
/// of pixels.
struct MetricKind {
  /// The kind of part of a report that holds the metric's maps.
  enum Of : std::uint8_t {
    frame,
    allocation,
    counter,
    branch,
    loop,
    line,
    buffer,
    scope,
    pass,
    code,
    time,
    measured
  };

  const char* id;
  // In `title` and `help`, with_time_name() replaces {} by "time" or "memory time".
  const char* title;
  const char* help;
  Of of;
  std::vector<Term> part;
  /// The denominator of a rate. Empty for a count, which is averaged over pixels.
  std::vector<Term> whole;

  bool is_rate() const { return !whole.empty(); }
  bool is_time() const { return quantity(part[0].count).per == dvrprof::detail::Per::time; }
  /// Whether the report has totals for all terms. If not, the frame's value is summed from the
  /// maps.
  bool has_totals() const;
};

const std::vector<MetricKind>& metric_kinds();

/// Puts "time" or "memory time" in the place of {}.
std::string with_time_name(std::string text, const char* time_name);

struct MapChoice {
  /// Parses a --map argument, such as "branching", "l1:vertices", "count:steps" or
  /// "divergence:march.cu:40". Throws for an unknown metric.
  explicit MapChoice(const std::string& text);

  const MetricKind* kind = nullptr;
  /// The allocation, counter, branch or loop to show. Empty means the sum of all.
  std::optional<std::string> part;
};

/// The distinct names that a MapChoice can pick from in the report. Branches on one line have
/// one name, and are drawn together.
std::vector<std::string> part_names(MetricKind::Of of, const ReportData& report);

/// One metric evaluated on one report. The report must outlive this object.
class Metric {
 public:
  Metric(const MapChoice& choice, const ReportData& report);

  /// The map resized to width x height, row by row. Enlarging repeats pixels, and shrinking
  /// combines their counts. NaN means no data.
  std::vector<double> sample(int width, int height) const;

  bool is_rate() const { return choice_.kind->is_rate(); }
  const std::string& title() const { return title_; }
  /// The rate or sum for the whole frame. It comes from the totals, so it includes work with no
  /// pixel.
  std::optional<double> overall() const { return overall_; }

  const MapChoice& choice() const { return choice_; }
  const ReportData& report() const { return *report_; }
  /// Whether the report lacks this map. Its values are then no data.
  bool is_missing() const { return part_.empty(); }

  /// A weighted sum of maps: each map with its factor.
  using Sum = std::vector<std::pair<const dvrprof::PixelMap*, double>>;
  /// The per-pixel counts that add up to a rate's numerator, or to a metric that is no rate.
  const Sum& part() const { return part_; }

  /// Appends the maps of `terms` to `sum`, and returns their weighted total for the whole frame.
  static double resolve(const MapChoice& choice, const std::vector<Term>& terms,
                        const ReportData& report, Sum& sum);

 private:
  MapChoice choice_;
  const ReportData* report_;
  std::string title_;
  Sum part_, whole_;
  std::optional<double> overall_;
};

/// Calls visit(index) for each source pixel that is covered by pixel `i` of the resized image.
template <class Visit>
void for_each_source(std::size_t i, std::size_t width, std::size_t height, std::size_t source_width,
                     std::size_t source_height, const Visit& visit) {
  const std::size_t left = i % width * source_width / width;
  const std::size_t top = i / width * source_height / height;
  const std::size_t right = std::max(left + 1, (i % width + 1) * source_width / width);
  const std::size_t bottom = std::max(top + 1, (i / width + 1) * source_height / height);
  for (std::size_t row = top; row < bottom; ++row) {
    for (std::size_t column = left; column < right; ++column) visit(row * source_width + column);
  }
}

}  // namespace tools
