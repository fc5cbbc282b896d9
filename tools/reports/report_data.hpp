// What all code that shows or exports a report needs.
#pragma once

#include <cstdint>
#include <dvrprof/report.hpp>
#include <dvrprof/report/json_writer.hpp>
#include <dvrprof/report/summary.hpp>
#include <string>
#include <string_view>

namespace tools {

using ReportData = dvrprof::detail::ReportData;

using dvrprof::detail::real;

/// The report as JSON text, with an empty array in place of each per-pixel map.
inline std::string json_without_maps(const ReportData& report) {
  using dvrprof::detail::JsonWriter;
  std::string json;
  JsonWriter::write(report, [&](std::string_view text) { json += text; }, JsonWriter::Maps::empty);
  return json;
}

}  // namespace tools
