#include "tools/views/viewer/details.hpp"

#include "io/text.hpp"
#include "tools/readers/open_trace.hpp"
#include "tools/views/text/source.hpp"
#include "tools/views/trace_match.hpp"

namespace tools {
namespace {

using dvrprof::detail::Json;

/// The three most expensive pixels that are 32 columns or 8 rows apart, and so in different warps.
std::vector<Pixel> most_expensive_pixels(const ReportData& report) {
  constexpr std::size_t count = 3;
  const dvrprof::PixelMap& map = report.cost ? report.pixels.cost : report.pixels.requests;
  std::vector<Pixel> pixels;
  while (pixels.size() < count) {
    std::uint64_t most = 0;
    Pixel best{};
    for (u32 i = 0; i < map.size(); ++i) {
      const Pixel pixel{i % report.width, i / report.width};
      const auto is_near = [&](Pixel other) {
        return pixel.x - other.x + 31 < 63 && pixel.y - other.y + 7 < 15;
      };
      if (map[i] <= most || std::any_of(pixels.begin(), pixels.end(), is_near)) continue;
      most = map[i];
      best = pixel;
    }
    if (most == 0) break;
    pixels.push_back(best);
  }
  return pixels;
}

/// A timeline as JSON for the viewer. It holds the first `most_steps` steps, and the totals of all.
Json describe_timeline(const Timeline& timeline, std::size_t most_steps) {
  std::map<Json, std::size_t> numbers;
  Json texts = Json::array(), steps = Json::array();
  const auto number_of = [&](const Json& text) {
    const auto [known, is_new] = numbers.emplace(text, numbers.size());
    if (is_new) texts.push_back(text);
    return known->second;
  };
  for (std::size_t i = 0; i < std::min(timeline.steps.size(), most_steps); ++i) {
    const TimelineStep& step = timeline.steps[i];
    const Json what = {
        {"line", step.line},
        {"action", (step.scope.empty() ? "" : "in " + step.scope + ", ") + step.action},
        {"buffer", step.buffer}};
    steps.push_back({step.lanes, step.own_lanes, step.cycles, number_of(what),
                     static_cast<int>(step.nearest), step.l2_lanes, step.dram_lanes,
                     step.host_lanes, step.offset, step.offset_is_own ? 1 : 0});
  }
  return {{"x", timeline.pixel.x},
          {"y", timeline.pixel.y},
          {"pass", timeline.pass},
          {"own_lanes", timeline.own_lanes},
          {"cycles", timeline.cycles()},
          {"idle_cycles", timeline.cycles(true)},
          {"all_steps", timeline.steps.size()},
          {"texts", texts},
          {"steps", steps}};
}

}  // namespace

Json describe_sources(const ViewCommand& command, const ReportData& report) {
  std::vector<AnnotatedFile> files = annotate_lines(report);
  if (command.with_sources) read_sources(report, files, command.source_folders);
  for (const AnnotatedFile& file : files) {
    if (command.with_sources && file.text.empty() && !file.remark.empty())
      std::fprintf(stderr, "%s\n", io::printable(file.path + ": " + file.remark).c_str());
  }
  const auto known = [](std::optional<double> rate) { return rate ? Json(100 * *rate) : Json(); };
  Json json = Json::array();
  for (const AnnotatedFile& file : files) {
    Json lines = Json::array();
    for (const auto& [number, line] : file.lines) {
      Json uses = Json::array();
      for (const LineUse& use : line.uses)
        uses.push_back(
            {{"name", use.name}, {"seconds", use.seconds}, {"is_inlined", !use.callers.empty()}});
      lines.push_back({{"line", number},
                       {"seconds", line.seconds},
                       {"inlined_seconds", line.inlined_seconds},
                       {"lanes", known(line.active_fraction())},
                       {"l1", known(line.loads.l1_hit_rate())},
                       {"l2", known(line.loads.l2_hit_rate())},
                       {"code", line.code},
                       {"uses", uses}});
    }
    json.push_back({{"path", file.path},
                    {"name", file.name},
                    {"remark", file.remark},
                    {"seconds", file.seconds},
                    {"text", file.text},
                    {"lines", lines}});
  }
  return json;
}

Json describe_timelines(const ViewCommand& command, const ReportData& report) {
  // Limit the steps of timelines, to keep the HTML page small.
  constexpr std::size_t max_steps_per_timeline = 50000,
                        max_steps_per_pixel = 12 * max_steps_per_timeline;
  Json json = Json::array();
  if (command.trace.empty()) return json;
  CapturedFrame frame(replay_options());
  const bool is_import = open_trace(command.trace, {}, frame);
  const auto refuse = [&](const std::string& why) {
    return std::runtime_error(
        command.trace + " is not the trace of " + command.reports[0] + ": " + why +
        (is_import
             ? ". If the import had options, give the trace that its --save-trace writes"
             : ". Give the trace that was saved with the report, or make a report from this one "
               "with dvrprof simulate"));
  };
  if (frame.width != report.width || frame.height != report.height)
    throw refuse("their frames differ in size");
  adopt_model(report, frame);
  std::vector<Pixel> wanted = command.pixels, pixels;
  for (const Pixel pixel : most_expensive_pixels(report)) wanted.push_back(pixel);
  for (const Pixel pixel : wanted) {
    if (std::none_of(pixels.begin(), pixels.end(),
                     [&](Pixel named) { return named.x == pixel.x && named.y == pixel.y; }))
      pixels.push_back(pixel);
  }
  const FollowedPixels followed = follow_pixels(frame, pixels);
  if (const std::string why = why_other_frame(report, followed.report); !why.empty())
    throw refuse(why);
  std::map<std::pair<u32, u32>, std::size_t> drawn_steps;
  for (const Timeline& timeline : followed.timelines) {
    std::size_t& drawn = drawn_steps[{timeline.pixel.x, timeline.pixel.y}];
    json.push_back(
        describe_timeline(timeline, std::min(max_steps_per_timeline, max_steps_per_pixel - drawn)));
    drawn += json.back()["steps"].size();
  }
  return json;
}

}  // namespace tools
