#pragma once

#include <string>

#include "dvrprof/report/data.hpp"
#include "dvrprof/report/json_writer.hpp"
#include "dvrprof/report/summary.hpp"

namespace dvrprof {

/// The counts of one frame. Its members are in report/data.hpp, and match the JSON's keys.
struct Report : detail::ReportData {
  /// Tables by allocation, scope and source line, then the warnings.
  std::string summary() const { return detail::summarise(*this); }

  /// Replaces the file in one step. If that fails it throws, and both the report and any old file
  /// stay as they were. The empty report of a DVRPROF_DISABLE build writes nothing.
  void write_json(const std::string& path) const {
    if (width != 0) detail::JsonWriter::write(*this, path);
  }

  /// Throws if there is none of that name.
  const AllocationReport& allocation(const std::string& name) const {
    std::string names;
    for (const AllocationReport& candidate : allocations) {
      if (candidate.name == name) return candidate;
      names += (names.empty() ? "\"" : ", \"") + candidate.name + '"';
    }
    throw Error("dvrprof: the report has no allocation \"" + name + "\"; it has " +
                (names.empty() ? "none" : names));
  }
};

}  // namespace dvrprof
