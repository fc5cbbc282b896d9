#include "tools/plot.hpp"

#include <dvrprof/read_report.hpp>
#include <stdexcept>

#include "tools/output_path.hpp"

namespace tools {

void plot(const PlotCommand& command) {
  if (!command.images.empty() && command.images.size() != command.reports.size()) {
    throw std::runtime_error("give one --image for each report, or none");
  }
  std::vector<SheetSource> sources;
  const auto spare = [&](const std::string& input) {
    check_output(command.output, input);
    return input;
  };
  for (std::size_t i = 0; i < command.reports.size(); ++i) {
    const std::string& path = command.reports[i];
    SheetSource& source =
        sources.emplace_back(SheetSource{path, dvrprof::read_report(spare(path)), {}});
    if (!command.images.empty()) source.render = support::read_png(spare(command.images[i]));
  }
  support::write_png(draw_sheet(sources, command.style), command.output);
}

}  // namespace tools
