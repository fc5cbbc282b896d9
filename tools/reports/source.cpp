#include "tools/reports/source.hpp"

#include <dvrprof/detail/text_input.hpp>
#include <filesystem>
#include <set>
#include <sstream>

#include "io/input_file.hpp"
#include "io/text.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_source(const fs::path& path, const std::vector<std::string>& folders) {
  std::vector<fs::path> candidates;
  for (auto first = path.begin(); first != path.end(); ++first) {
    fs::path end;
    for (auto part = first; part != path.end(); ++part) end /= *part;
    for (const std::string& folder : folders) candidates.push_back(folder / end.relative_path());
  }
  candidates.push_back(path);
  std::error_code ignored;
  for (const fs::path& candidate : candidates) {
    if (fs::is_regular_file(candidate, ignored)) return candidate;
  }
  return std::nullopt;
}

std::string padded(const std::string& text, std::size_t width) {
  return std::string(width - std::min(width, text.size()), ' ') + text;
}

std::string figures_of(const AnnotatedLine& line, double all_seconds) {
  const auto share = [&](double seconds) {
    return seconds > 0 && all_seconds > 0 ? io::percent(seconds / all_seconds) : "";
  };
  const auto known = [](std::optional<double> rate) { return rate ? io::percent(rate) : ""; };
  return padded(share(line.seconds), 7) + padded(share(line.inlined_seconds), 9) +
         padded(known(line.lane_share()), 8) + padded(known(line.loads.l1_hit_rate()), 8) +
         padded(known(line.loads.l2_hit_rate()), 8);
}

std::string print_file(const AnnotatedFile& file, double all_seconds, bool whole) {
  constexpr std::uint32_t context = 2;
  const std::string margin(40, ' ');
  std::set<std::uint64_t> numbers;
  for (const auto& [number, line] : file.lines) {
    numbers.insert(number);
    for (std::uint64_t near = std::max(number, context + 1) - context;
         near <= std::min<std::uint64_t>(number + context, file.text.size()); ++near)
      numbers.insert(near);
  }
  for (std::size_t number = 1; whole && number <= file.text.size(); ++number)
    numbers.insert(number);

  std::string out = "\n== " + io::printable(file.path) +
                    (file.text.empty() ? " (not found; give its folder with -I)" : "") +
                    "\n   time  inlined   lanes  L1 hit  L2 hit\n";
  for (const std::uint64_t number : numbers) {
    if (number != *numbers.begin() && numbers.count(number - 1) == 0 && !file.text.empty())
      out += margin + "    ...\n";
    const auto found = file.lines.find(static_cast<std::uint32_t>(number));
    const bool has_counts = found != file.lines.end();
    const std::string text =
        number - 1 < file.text.size() ? file.text[number - 1] : found->second.code;
    out += (has_counts ? figures_of(found->second, all_seconds) : margin) +
           padded(std::to_string(number), 7) + "  " + io::printable(text) + '\n';
    if (has_counts && found->second.guessed)
      out += margin + "         ^ these figures rest on a guess; dvrprof run needs none\n";
    for (std::size_t i = 0; has_counts && i < found->second.uses.size(); ++i) {
      const LineUse& use = found->second.uses[i];
      if (use.callers.empty() || use.seconds < 0.001 * all_seconds) continue;
      out += margin + "         ^ " + io::percent(use.seconds / all_seconds) + " inlined into";
      for (const dvrprof::SourceLocation& caller : use.callers)
        out += (&caller == use.callers.data() ? " " : " < ") +
               io::printable(dvrprof::detail::describe_line(caller.file, caller.line));
      out += '\n';
    }
  }
  return out;
}

}  // namespace

std::vector<AnnotatedFile> annotate_lines(const ReportData& report) {
  std::map<std::string, AnnotatedFile> files;
  const auto at = [&](const auto& place) -> AnnotatedLine& {
    return files[place.file].lines[place.line];
  };
  for (const dvrprof::SiteReport& site : report.sites) {
    AnnotatedLine& line = at(site);
    dvrprof::detail::add_counts(line.loads, site.totals);
    line.code = site.code;
    line.guessed = is_guessed(report, site.file, site.line);
    if (report.code) continue;
    line.executed += site.totals.requests + site.stores.requests + site.atomics.requests;
    line.active_lanes +=
        site.totals.active_lanes + site.stores.active_lanes + site.atomics.active_lanes;
  }
  for (std::size_t i = 0; report.code && i < report.code->lines.size(); ++i) {
    const dvrprof::LineReport& code = report.code->lines[i];
    at(code).executed += code.instructions;
    at(code).active_lanes += code.active_lanes;
  }
  for (std::size_t i = 0; report.cost && i < report.cost->lines.size(); ++i) {
    const dvrprof::LineCost& cost = report.cost->lines[i];
    at(cost).seconds += cost.seconds;
    at(cost).uses.push_back({name_of(cost), cost.callers, cost.seconds});
    std::set<std::string> paths = {cost.file};
    for (const dvrprof::SourceLocation& caller :
         std::set(cost.callers.begin(), cost.callers.end())) {
      at(caller).inlined_seconds += cost.seconds;
      paths.insert(caller.file);
    }
    for (const std::string& path : paths) files[path].seconds += cost.seconds;
  }
  std::vector<AnnotatedFile> ranked;
  for (auto& [path, file] : files) {
    file.path = path;
    for (auto& line : file.lines) {
      std::vector<LineUse>& uses = line.second.uses;
      std::stable_sort(uses.begin(), uses.end(),
                       [](const LineUse& a, const LineUse& b) { return a.seconds > b.seconds; });
    }
    ranked.push_back(std::move(file));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  return ranked;
}

void read_sources(std::vector<AnnotatedFile>& files, const std::vector<std::string>& folders) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20;
  for (AnnotatedFile& file : files) {
    const std::optional<fs::path> path = find_source(file.path, folders);
    if (!path) continue;
    io::InputFile input(*path);
    std::istringstream lines{
        std::string(dvrprof::detail::utf8_text(input.read(most_bytes), *path))};
    for (std::string line; std::getline(lines, line);) {
      std::string& text = file.text.emplace_back();
      for (const char c : line)
        text.append(c == '\t' ? 4 - text.size() % 4 : c == '\r' ? 0 : 1, c == '\t' ? ' ' : c);
    }
  }
}

std::string print_annotated(const ReportData& report, const std::vector<AnnotatedFile>& files,
                            bool whole) {
  std::string out =
      "Time: " + io::printable(dvrprof::detail::describe_time(report)) +
      "\nEach line has its own share of that, and that of the lines that were inlined into it.\n";
  for (const AnnotatedFile& file : files)
    out += print_file(file, report.cost ? report.cost->seconds : 0, whole);
  return out;
}

}  // namespace tools
