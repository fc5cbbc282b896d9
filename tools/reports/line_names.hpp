// Short names for a report's source files and lines. No two of them get the same name.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tools/reports/report_data.hpp"

namespace tools {

/// Maps each path to its shortest suffix that no other path has. No suffix begins with a slash.
std::map<std::string, std::string> short_paths(const std::set<std::string>& paths);

class LineNames {
 public:
  explicit LineNames(const ReportData& report);

  /// The short name of each source file, keyed by its full path.
  const std::map<std::string, std::string>& files() const { return files_; }
  std::string file(const std::string& path) const;

  /// The name of a source line, such as "march.cu:40".
  std::string line(const std::string& path, std::uint32_t number) const;

  /// The name of a line with its whole inlining chain, such as "util.cuh:7 < march.cu:40".
  template <class Place>
  std::string in_full(const Place& place) const {
    std::string name = line(place.file, place.line);
    for (const dvrprof::SourceLocation& caller : place.callers)
      name += " < " + line(caller.file, caller.line);
    return name;
  }

  /// The short name of a line that the summary prints, which omits some callers. If two lines would
  /// share that name, it is the full one.
  template <class Place>
  std::string operator()(const Place& place) const {
    const std::string brief = dvrprof::detail::describe_line(place.file, place.line, place.callers);
    return ambiguous_.count(brief) == 0 ? brief : in_full(place);
  }

 private:
  std::map<std::string, std::string> files_;
  std::set<std::string> ambiguous_;
};

}  // namespace tools
