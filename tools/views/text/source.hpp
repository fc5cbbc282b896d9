// A report's source files, with each line's cost and counts.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/reports/report_data.hpp"

namespace tools {

/// One call site that a source line was inlined into, and the line's time there.
struct LineUse {
  std::string name;  ///< The line with its callers, as LineNames names it.
  std::vector<std::string> callers;
  double seconds;
};

struct AnnotatedLine {
  double seconds = 0;
  double inlined_seconds = 0;  ///< The time of the lines that were inlined into this one.
  dvrprof::Totals loads;
  std::uint64_t executed = 0;      ///< The line's warp instructions if known, or else its requests.
  std::uint64_t active_lanes = 0;  ///< The lanes that were active, summed over those.
  bool guessed = false;
  std::string code;           ///< The expressions that the line's hooks wrap, or its PTX opcodes.
  std::vector<LineUse> uses;  ///< The most expensive first.

  std::optional<double> active_fraction() const {
    return dvrprof::rate(active_lanes, 32 * executed);
  }
};

struct AnnotatedFile {
  std::string path;
  std::string name;    ///< The shortest end of the path that no other file has.
  double seconds = 0;  ///< The time of its lines, and of the lines inlined into them.
  std::map<std::uint32_t, AnnotatedLine> lines;
  std::vector<std::string> text;  ///< Empty until read_sources() has found the profiled text.
  std::string remark;  ///< From read_sources(): why there is no text, or how far it was checked.
};

/// Groups a report's counts by source file and line, the most expensive file first. `report` must
/// come from load_folded_report().
std::vector<AnnotatedFile> annotate_lines(const ReportData& report);

/// Reads each file's text. It tries ever shorter suffixes of the path under `folders`, and then the
/// path itself. It takes the first file that has the report's checksum or, if the report has none,
/// that holds the hooks' expressions on the right lines.
void read_sources(const ReportData& report, std::vector<AnnotatedFile>& files,
                  const std::vector<std::string>& folders);

/// The output of `dvrprof annotate`. Unless `whole` is set, it omits lines far from any count.
std::string print_annotated(const ReportData& report, const std::vector<AnnotatedFile>& files,
                            bool whole);

}  // namespace tools
