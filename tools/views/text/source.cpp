#include "tools/views/text/source.hpp"

#include <fmt/ranges.h>

#include <dvrprof/report/sources.hpp>
#include <filesystem>
#include <set>

#include "io/input_file.hpp"
#include "io/text.hpp"
#include "tools/reports/left_out.hpp"
#include "tools/reports/line_names.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> find_sources(const fs::path& path, const std::vector<std::string>& folders) {
  std::vector<fs::path> candidates;
  for (auto first = path.begin(); first != path.end(); ++first) {
    fs::path end;
    for (auto part = first; part != path.end(); ++part) end /= *part;
    for (const std::string& folder : folders) candidates.push_back(folder / end.relative_path());
  }
  candidates.push_back(path);
  const auto is_absent = [](const fs::path& candidate) {
    std::error_code ignored;
    return !fs::is_regular_file(candidate, ignored);
  };
  candidates.erase(std::remove_if(candidates.begin(), candidates.end(), is_absent),
                   candidates.end());
  return candidates;
}

std::string without_tabs(const std::string& line) {
  std::string text;
  for (const char c : line) text.append(c == '\t' ? 4 - text.size() % 4 : 1, c == '\t' ? ' ' : c);
  return text;
}

/// Fills in the file's text, or a remark on why it cannot. `digest` is the checksum that the report
/// holds for the file, or empty.
void read_source(AnnotatedFile& file, const std::string& digest,
                 const dvrprof::detail::NamedLines& named,
                 const std::vector<std::string>& folders) {
  using namespace dvrprof::detail;
  if (named.empty()) return;  // such as a kernel with no line information
  if (digest == changed_since_build) {
    file.remark =
        "the source changed after the program was built, so its text is left out; build and "
        "profile again";
    return;
  }
  for (const fs::path& path : find_sources(file.path, folders)) {
    io::InputFile input(path);
    const std::vector<std::string> text = lines_of_source(input.read(most_source_bytes));
    const u32 changed_line = digest.empty() ? first_misfit(BareCode(text), named) : 0;
    if (digest.empty() ? changed_line == 0 : digest == digest_of_source(text)) {
      for (const std::string& line : text) file.text.push_back(without_tabs(line));
      file.remark =
          digest.empty() ? "the report has no digest of it, so only its lines were checked" : "";
      return;
    }
    if (!file.remark.empty()) continue;
    file.remark =
        "the source has changed: " + path.string() + " is not the profiled text" +
        (changed_line == 0 ? "" : ", as line " + std::to_string(changed_line) + " shows") +
        ". It is left out; profile again, or give the old text's folder with -I";
  }
  if (file.remark.empty()) file.remark = "not found; give its folder with -I";
}

std::string figures_of(const AnnotatedLine& line, double all_seconds) {
  const auto fraction = [&](double seconds) {
    return seconds > 0 && all_seconds > 0 ? io::percent(seconds / all_seconds) : "";
  };
  const auto known = [](std::optional<double> rate) { return rate ? io::percent(rate) : ""; };
  return fmt::format("{:>7}{:>9}{:>8}{:>8}{:>8}", fraction(line.seconds),
                     fraction(line.inlined_seconds), known(line.active_fraction()),
                     known(line.loads.l1_hit_rate()), known(line.loads.l2_hit_rate()));
}

std::string print_file(const ReportData& report, const AnnotatedFile& file, bool whole) {
  const double all_seconds = report.cost ? report.cost->seconds : 0;
  const bool is_of_memory = !report.cost || !dvrprof::detail::sees_instructions(*report.cost);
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
                    (file.remark.empty() ? "" : " (" + io::printable(file.remark) + ')') +
                    (is_of_memory ? "\nmem time" : "\n   time ") +
                    " inlined   lanes  L1 hit  L2 hit\n";
  for (const std::uint64_t number : numbers) {
    if (number != *numbers.begin() && numbers.count(number - 1) == 0 && !file.text.empty())
      out += margin + "    ...\n";
    const auto found = file.lines.find(static_cast<std::uint32_t>(number));
    const bool has_counts = found != file.lines.end();
    const std::string text =
        number - 1 < file.text.size() ? file.text[number - 1] : found->second.code;
    out += (has_counts ? figures_of(found->second, all_seconds) : margin) +
           fmt::format("{:>7}  {}\n", number, io::printable(text));
    if (has_counts && found->second.guessed)
      out += margin + "         ^ these figures rest on a guess; dvrprof run needs none\n";
    for (std::size_t i = 0; has_counts && i < found->second.uses.size(); ++i) {
      const LineUse& use = found->second.uses[i];
      if (use.callers.empty() || use.seconds < 0.001 * all_seconds) continue;
      out += fmt::format("{}         ^ {} inlined into {}\n", margin,
                         io::percent(use.seconds / all_seconds),
                         io::printable(fmt::format("{}", fmt::join(use.callers, " < "))));
    }
  }
  return out;
}

}  // namespace

std::vector<AnnotatedFile> annotate_lines(const ReportData& report) {
  const LineNames names(report);
  std::map<std::string, AnnotatedFile> files;
  const auto at = [&](const auto& place) -> AnnotatedLine& {
    return files[place.file].lines[place.line];
  };
  for (const dvrprof::SiteReport& site : report.sites) {
    AnnotatedLine& line = at(site);
    dvrprof::detail::add_counts(line.loads, site.totals);
    dvrprof::detail::add_expressions(line.code, site.code);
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
    LineUse use{names(cost), {}, cost.seconds};
    for (const dvrprof::SourceLocation& caller : cost.callers)
      use.callers.push_back(names.line(caller.file, caller.line));
    at(cost).uses.push_back(std::move(use));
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
    file.name = names.file(path);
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

void read_sources(const ReportData& report, std::vector<AnnotatedFile>& files,
                  const std::vector<std::string>& folders) {
  auto named = dvrprof::detail::named_lines(report);
  for (AnnotatedFile& file : files) {
    const auto digest = report.sources.find(file.path);
    read_source(file, digest == report.sources.end() ? "" : digest->second, named[file.path],
                folders);
  }
}

std::string print_annotated(const ReportData& report, const std::vector<AnnotatedFile>& files,
                            bool whole) {
  const std::string missing = missing_counts(report);
  std::string out = (missing.empty() ? "" : missing + ".\n") +
                    "Time: " + io::printable(dvrprof::detail::describe_time(report)) +
                    "\nBeside each line is its own fraction of the " +
                    dvrprof::detail::time_name(report) +
                    ", and that of the lines that were inlined into it.\n";
  for (const AnnotatedFile& file : files) out += print_file(report, file, whole);
  return out;
}

}  // namespace tools
