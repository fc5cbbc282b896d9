// The maps that can be drawn from a report.
#pragma once

#include <dvrprof/report/data.hpp>
#include <functional>
#include <string>
#include <vector>

#include "tools/colour_map.hpp"

namespace tools {

using ReportData = dvrprof::detail::ReportData;

/// A value is a ratio of sums, so that any group of pixels has one too. A whole of 0 is no data.
struct Ratio {
  double part, whole;
};

struct Metric {
  std::string title;
  std::string note;  ///< The figure for the whole frame.
  bool is_rate;      ///< Or else a count.
  std::function<Ratio(std::size_t pixel)> at;
};

// These refer to the report, which must outlive them.

/// Branching rate, lane activity and requests.
std::vector<Metric> frame_metrics(const ReportData& report);
/// The L1 and the L2 hit rate.
std::vector<Metric> allocation_metrics(const dvrprof::AllocationReport& allocation);

/// The least of 1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6 and 8 times a power of ten that is at least
/// `count` and at least 4.
double round_up_scale(double count);

/// A metric of a frame, drawn at another size: pixels are repeated, or their counts added. `top` is
/// the value at the end of the colour map.
support::Picture draw_metric(const Metric& metric, const ReportData& frame, int width, int height,
                             const ColourMap& colours, double top);

/// The same for a picture.
support::Picture resize(const support::Picture& picture, int width, int height);

}  // namespace tools
