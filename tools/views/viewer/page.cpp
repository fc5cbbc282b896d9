// Writes the viewer's page: the reports as JSON, whose types are in types.d.ts, and their maps.
#include "tools/views/viewer/page.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <dvrprof/detail/parallel.hpp>

#include "io/base64.hpp"
#include "tools/reports/left_out.hpp"
#include "tools/reports/line_names.hpp"
#include "tools/reports/metrics.hpp"
#include "tools/views/pictures/colour_map.hpp"
#include "tools/views/pictures/overview.hpp"
#include "tools/views/pictures/scale.hpp"
#include "tools/views/text/verdict.hpp"
#include "tools/views/viewer/details.hpp"
#include "tools/views/viewer/privacy.hpp"

namespace tools {

namespace {

using namespace dvrprof::detail;

template <class Maps>
Json add_maps(const Maps& own, PageMaps& maps) {
  Json numbers = Json::object();
  for_each_member(own, [&](const char* key, const auto& map) {
    if (!map.empty()) numbers[key] = maps.add({&map});
  });
  return numbers;
}

/// Adds each per-allocation map, summed over all allocations.
Json add_sums(const ReportData& report, PageMaps& maps) {
  Json numbers;
  dvrprof::AllocationMaps none;
  for_each_count(none, [&](const Quantity& entry, dvrprof::PixelMap& /*map*/) {
    std::vector<const dvrprof::PixelMap*> parts;
    for (const dvrprof::AllocationReport& allocation : report.allocations)
      parts.push_back(&(allocation.pixels.*entry.member_of<dvrprof::AllocationMaps>()));
    numbers[entry.name] = maps.add(parts);
  });
  return numbers;
}

bool is_of_event(const MetricKind& kind) {
  return kind.of != MetricKind::frame && kind.of != MetricKind::allocation;
}

/// The key of a counter's, branch's or loop's map. The page lists such maps among the frame's own.
std::string event_key(const MetricKind& kind, const std::string& name, const Term& term) {
  return std::to_string(kind.of) + term.key() + ':' + name;
}

/// A metric's id in the page, as --map would spell it. `name` is empty if the metric has no parts.
std::string metric_id(const MetricKind& kind, const std::string& name) {
  return kind.id + (is_of_event(kind) && kind.of < MetricKind::code ? ':' + name : "");
}

void describe_events(const ReportData& report, PageMaps& maps, Json& json) {
  for (const MetricKind& kind : metric_kinds()) {
    if (!is_of_event(kind)) continue;
    std::vector<Term> terms = kind.part;
    terms.insert(terms.end(), kind.whole.begin(), kind.whole.end());
    for (const std::string& name : part_names(kind.of, report)) {
      for (const Term& term : terms) {
        const std::string key = event_key(kind, name, term);
        if (json["pixels"].contains(key)) continue;
        Metric::Sum sum;
        json["totals"][key] =
            Metric::resolve(MapChoice(metric_id(kind, name)), {{term.count, 1}}, report, sum);
        std::vector<const dvrprof::PixelMap*> parts;
        for (const auto& [map, factor] : sum) parts.push_back(map);
        json["pixels"][key] = maps.add(parts);
      }
    }
  }
}

/// Gives each source line in `json` a short `name`, which its map has too, and a `place` that lists
/// all its callers.
void name_lines(const ReportData& report, const LineNames& names, Json& json) {
  const auto name_all = [&](const auto& lines, Json& rows) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      rows[i]["name"] = names(lines[i]);
      rows[i]["place"] = names.in_full(lines[i]);
    }
  };
  if (report.cost) name_all(report.cost->lines, json["cost"]["lines"]);
  if (report.measured) name_all(report.measured->lines, json["measured"]["lines"]);
  if (report.code) name_all(report.code->lines, json["code"]["lines"]);
  name_all(report.sites, json["sites"]);
  name_all(report.branches, json["branches"]);
  for (std::size_t i = 0; i < report.branches.size(); ++i)
    json["branches"][i]["name"] = names.line(report.branches[i].file, report.branches[i].line);
}

/// Lists the sentence of left_out() for each map that has one, keyed by the map's --map name.
void describe_left_out(const ReportData& report, Json& json) {
  const auto& listed = report.unmapped_counts;
  if (listed && listed->empty() && report.unmapped.empty() && report.guesses.empty() &&
      !report.measured && !report.sample.in_runs &&
      (!report.cost || report.cost->unmapped_seconds == 0))
    return;
  for (const MetricKind& kind : metric_kinds()) {
    std::vector<std::string> choices;
    if (!is_of_event(kind) || kind.of >= MetricKind::code) choices.emplace_back(kind.id);
    for (const std::string& name : part_names(kind.of, report)) {
      if (kind.of != MetricKind::frame && kind.of < MetricKind::code)
        choices.push_back(kind.id + (':' + name));
    }
    for (const std::string& choice : choices) {
      const Metric metric(MapChoice(choice), report);
      if (const std::string note = left_out(metric); !note.empty())
        json[choice] = {{"note", note}, {"omits_work", !describe_unmapped(metric).empty()}};
    }
  }
}

Json describe(const NamedReport& source, const std::string& caption, PageMaps& maps) {
  const dvrprof::Report& report = source.report;
  Json json = Json::parse(json_without_maps(report));
  for (const char* unused : {"sources", "trace_digest", "unmapped_counts"}) json.erase(unused);
  const LineNames names(report);
  name_lines(report, names, json);
  json["missing"] = missing_counts(report);
  json["time_name"] = time_name(report);
  json["caption"] = caption;
  json["description"] = describe_frame(report);
  json["warnings"] = all_warnings(report);
  json["pixels"] = add_maps(report.pixels, maps);
  json["pixels"].update(add_sums(report, maps));
  describe_events(report, maps, json);
  describe_left_out(report, json["left_out"] = Json::object());
  json["overview"] = overview_maps(report);
  json["image"] = report.image.empty() ? Json() : Json(maps.add({&report.image}));
  for (std::size_t i = 0; i < report.allocations.size(); ++i) {
    json["allocations"][i]["pixels"] = add_maps(report.allocations[i].pixels, maps);
    json["allocations"][i]["guessed"] = is_guessed(report, report, report.allocations[i].name);
    json["allocations"][i]["unread_is_unknown"] =
        why_unread_is_unknown(report, report.allocations[i]);
  }
  for (std::size_t i = 0; i < report.sites.size(); ++i)
    json["sites"][i]["guessed"] = is_guessed(report, report.sites[i].file, report.sites[i].line);
  const std::vector<dvrprof::Finding> findings = report.findings();
  json["verdict"] = {{"time", describe_time(report)},
                     {"limit", describe_limit(report)},
                     {"change", describe_first_change(report, findings)}};
  json["findings"] = Json::array();
  for (const dvrprof::Finding& found : findings) {
    json["findings"].push_back(Json::parse(JsonWriter::text_of(found)));
    json["findings"].back()["gain"] = describe_gain(found, report);
    json["findings"].back()["place"] = names.in_full(found);
  }
  return json;
}

/// A metric's definition as JSON for the page. `name` is that of its counter, branch or loop, if
/// any.
Json describe_metric(const MetricKind& kind, const char* time, const std::string& name = "") {
  const bool own = is_of_event(kind);
  const auto terms = [&](const std::vector<Term>& list) {
    Json json = Json::array();
    for (const Term& term : list)
      json.push_back(
          {{"map", own ? event_key(kind, name, term) : term.key()}, {"factor", term.factor}});
    return json;
  };
  // The page's figures have their own units.
  std::string title = with_time_name(kind.title, time);
  boost::replace_first(title, ", ns of ", ", ");
  boost::erase_first(title, ", ns");
  return {{"id", metric_id(kind, name)},
          {"title", title + (name.empty() ? "" : ": " + name)},
          {"help", with_time_name(kind.help, time)},
          {"is_time", kind.is_time()},
          {"name", name},
          {"of_allocation", kind.of == MetricKind::allocation},
          {"has_totals", kind.has_totals()},
          {"part", terms(kind.part)},
          {"whole", terms(kind.whole)}};
}

Json describe_metrics(const std::vector<NamedReport>& reports) {
  const char* const time = common_time_name(reports);
  Json json = Json::array();
  for (const MetricKind& kind : metric_kinds()) {
    if (!is_of_event(kind)) {
      json.push_back(describe_metric(kind, time));
      continue;
    }
    for (const std::string& name : part_names(kind.of, reports))
      json.push_back(describe_metric(kind, time, name));
  }
  return json;
}

Json describe_colours(const ColourMap& colours) {
  Json json = Json::array();
  for (int i = 0; i < 256; ++i) json.push_back(colours(i / 255.0));
  return json;
}

}  // namespace

Json describe_page(const ViewCommand& command, const std::vector<NamedReport>& reports,
                   PageMaps& maps) {
  const std::vector<std::string> names = captions(reports);
  Json page = {{"metrics", describe_metrics(reports)},
               {"colours",
                {{"uniform", describe_colours(ColourMap::uniform())},
                 {"afmhot", describe_colours(ColourMap::afmhot())},
                 {"diverging", describe_colours(ColourMap::diverging())}}},
               {"time_name", common_time_name(reports)},
               {"logarithmic_range", logarithmic_range},
               {"round_tenths", round_tenths},
               {"no_data", ColourMap::no_data},
               {"varying_labels", varying_labels(reports)},
               {"allocations", part_names(MetricKind::allocation, reports)}};
  for (const UnitEntry& unit : units) page["units"][unit.key] = unit.title;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    page["reports"].push_back(describe(reports[i], names[i], maps));
    page["reports"][i]["misfits"] = all_differences(reports[0], reports[i]);
    for (const NamedReport& base : reports) {
      page["reports"][i]["measured_changes"].push_back(
          describe_measured_change(base.report, reports[i].report));
      page["reports"][i]["unlike"].push_back({{"counts", why_not_comparable(base, reports[i])},
                                              {"time", why_times_differ(base, reports[i])}});
    }
    page["reports"][i]["files"] = describe_sources(command, reports[i].report);
    page["reports"][i]["timelines"] =
        i == 0 ? describe_timelines(command, reports[0].report) : Json::array();
  }
  if (!command.with_sources) make_private(page, reports);
  page["sums"] = maps.sums();
  return page;
}

std::string data_element(const Json& page) {
  // Each "<" is escaped, so that no name in a report can close the <script> element.
  return R"(<script type="application/json" id="page-data">)" +
         boost::replace_all_copy(json_text(page), "<", "\\u003c") + "</script>\n";
}

void view(const ViewCommand& command) {
  check_output(command.output, command.reports);
  if (!command.trace.empty()) check_output(command.output, {command.trace});
  // Timelines need the values of the maps, to find the most expensive pixels.
  const std::vector<NamedReport> reports =
      load_reports(command.reports, command.trace.empty() ? WantedMaps::packed : WantedMaps::all);
  PageMaps maps;
  const Json page = describe_page(command, reports, maps);
  OutputFile file(command.output);
  file.write(viewer_page());
  file.write(data_element(page));
  // The data goes into HTML comments: as the text of hidden elements, it would take Chromium a
  // second to load.
  std::vector<std::string> texts(maps.terms());
  parallel_for(thread_count(0), texts.size(),
               [&](u64 i) { texts[i] = io::to_base64(maps.encode(i)); });
  for (std::size_t i = 0; i < texts.size(); ++i) {
    file.write("<i id=\"term-" + std::to_string(i) + "\" hidden><!--");
    file.write(texts[i]);
    file.write("--></i>\n");
  }
  file.commit();
}

}  // namespace tools
