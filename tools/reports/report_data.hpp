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

/// Returns a function to call after each map is written, which passes `progress` the fraction done.
inline std::function<void()> map_progress(const ReportData& report,
                                          const decltype(dvrprof::Options::progress)& progress) {
  using dvrprof::detail::JsonWriter;
  double total = 0;
  JsonWriter::write(report, [](std::string_view) {}, JsonWriter::Maps::empty, [&] { ++total; });
  return [progress, total, done = 0.0]() mutable { progress("writing", ++done / total); };
}

}  // namespace tools
