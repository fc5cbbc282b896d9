// A report's source files, with each line's cost and counts.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/reports/report_data.hpp"

namespace tools {

/// One of the places that a line was inlined into.
struct LineUse {
  std::string name;  ///< As LineNames gives it.
  std::vector<std::string> callers;
  double seconds;
};

struct AnnotatedLine {
  double seconds = 0;
  double inlined_seconds = 0;  ///< Of the lines that were inlined into it.
  dvrprof::Totals loads;
  std::uint64_t executed = 0,
                active_lanes = 0;  ///< Its instructions if known, or else its requests.
  bool guessed = false;
  std::string code;           ///< What its hooks wrap, or its opcodes.
  std::vector<LineUse> uses;  ///< The most expensive first.

  std::optional<double> lane_share() const { return dvrprof::rate(active_lanes, 32 * executed); }
};

struct AnnotatedFile {
  std::string path;
  std::string name;    ///< The shortest end of the path that no other file has.
  double seconds = 0;  ///< With what was inlined into it.
  std::map<std::uint32_t, AnnotatedLine> lines;
  std::vector<std::string> text;  ///< Empty until read_sources() has found the profiled text.
  std::string remark;  ///< From read_sources(): why there is no text, or how far it was checked.
};

/// The most expensive first. `report` must be folded.
std::vector<AnnotatedFile> annotate_lines(const ReportData& report);

/// Looks for each file under `folders`, by ever shorter ends of its path, and then at that path. It
/// takes the first that has the report's digest, or, if there is no digest, that fits its lines.
void read_sources(const ReportData& report, std::vector<AnnotatedFile>& files,
                  const std::vector<std::string>& folders);

/// Without `whole`, only the lines near those that have counts.
std::string print_annotated(const ReportData& report, const std::vector<AnnotatedFile>& files,
                            bool whole);

}  // namespace tools
