#include "tools/views/pictures/plot.hpp"

#include "tools/views/pictures/grid.hpp"
#include "tools/views/pictures/loop_charts.hpp"
#include "tools/views/pictures/overview.hpp"
#include "tools/views/pictures/sheet.hpp"

namespace tools {

void plot(const PlotCommand& command) {
  if (!command.images.empty() && command.images.size() != command.reports.size()) {
    throw std::runtime_error("give one --image for each report, or none");
  }
  check_output(command.output, command.reports);
  check_output(command.output, command.images);
  std::vector<NamedReport> sources = load_reports(command.reports);
  for (std::size_t i = 0; i < command.images.size(); ++i) {
    dvrprof::Report& report = sources[i].report;
    const MapSize frame = {static_cast<int>(report.width), static_cast<int>(report.height)};
    report.set_image(resize(io::read_png(command.images[i]), frame).pixels.data(), 3);
  }
  PlotStyle style = command.style;
  if (style.maps.empty() && (style.difference || style.fit || style.logarithmic))
    style.maps = {"branching", "requests", "l1", "l2", "l2-bytes", "dram-bytes"};
  io::write_png(style.loops           ? draw_loops(sources, style)
                : !style.maps.empty() ? draw_grid(sources, style)
                : style.full          ? draw_sheet(sources, style)
                                      : draw_overview(sources, style),
                command.output);
}

}  // namespace tools
