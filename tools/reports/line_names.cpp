#include "tools/reports/line_names.hpp"

#include <dvrprof/report/sources.hpp>
#include <filesystem>
#include <optional>

#include "io/words.hpp"

namespace tools {
namespace {

/// The suffixes of a path, shortest first: "c.cu", "b/c.cu" and "a/b/c.cu".
std::vector<std::string> suffixes_of(const std::string& path) {
  std::vector<std::string> ends;
  for (std::size_t begin = path.size(); begin-- != 0;) {
    if (path[begin] != '/' && (begin == 0 || path[begin - 1] == '/'))
      ends.push_back(path.substr(begin));
  }
  return ends;
}

/// Under `dvrprof run`, the PTX names a file by its absolute path, while a hook names it by the
/// relative path that the compiler was given. Returns the absolute one of `paths` that ends with
/// the relative `path`, if there is exactly one.
std::optional<std::string> absolute_form(const std::string& path,
                                         const std::set<std::string>& paths) {
  if (path.empty() || path[0] == '/') return std::nullopt;
  std::string end = '/' + std::filesystem::path(path).lexically_normal().string();
  while (end.rfind("/../", 0) == 0) end.erase(0, 3);
  const auto fits = [&](const std::string& other) {
    return other[0] == '/' && io::ends_with(other, end);
  };
  if (std::count_if(paths.begin(), paths.end(), fits) != 1) return std::nullopt;
  return *std::find_if(paths.begin(), paths.end(), fits);
}

}  // namespace

std::map<std::string, std::string> short_paths(const std::set<std::string>& paths) {
  std::map<std::string, std::size_t> owners;
  for (const std::string& path : paths) {
    for (const std::string& end : suffixes_of(path)) ++owners[end];
  }
  std::map<std::string, std::string> names;
  std::set<std::string> taken;
  for (const std::string& path : paths) {
    std::string name;
    for (const std::string& end : suffixes_of(path)) {
      name = end;
      if (owners[end] == 1) break;
    }
    // Add an apostrophe if the name is taken, as when "/a/b.cu" and "a/b.cu" both occur.
    while (!taken.insert(name).second) name += '\'';
    names[path] = name;
  }
  return names;
}

LineNames::LineNames(const ReportData& report) {
  using dvrprof::detail::InlinedLine;
  std::set<std::string> paths;
  for (const auto& file : dvrprof::detail::named_lines(report)) paths.insert(file.first);
  std::map<std::string, std::string> absolute_forms;
  for (const std::string& path : paths) {
    if (const auto absolute = report.code ? absolute_form(path, paths) : std::nullopt)
      absolute_forms[path] = *absolute;
  }
  for (const auto& absolute : absolute_forms) paths.erase(absolute.first);
  files_ = short_paths(paths);
  for (const auto& [path, absolute] : absolute_forms) files_[path] = files_[absolute];

  std::set<InlinedLine> lines;
  const auto add_all = [&](const auto& parts) {
    for (const auto& part : parts) lines.insert(InlinedLine::of(part));
  };
  add_all(report.sites);
  if (report.cost) add_all(report.cost->lines);
  if (report.code) add_all(report.code->lines);
  std::set<std::string> seen;
  for (const InlinedLine& place : lines) {
    const std::string brief = dvrprof::detail::describe_line(place.file, place.line, place.callers);
    if (!seen.insert(brief).second || file(place.file).find('/') != std::string::npos)
      ambiguous_.insert(brief);
  }
}

std::string LineNames::file(const std::string& path) const {
  const auto known = files_.find(path);
  return known != files_.end() ? known->second : dvrprof::detail::describe_line(path, 0);
}

std::string LineNames::line(const std::string& path, std::uint32_t number) const {
  return file(path) + (number == 0 ? "" : ':' + std::to_string(number));
}

}  // namespace tools
