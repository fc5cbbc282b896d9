// Reports as files, in the forms that only the command knows.
#pragma once

#include <dvrprof/report.hpp>
#include <string>
#include <vector>

namespace tools {

using ReportData = dvrprof::detail::ReportData;

inline double real(std::uint64_t count) { return static_cast<double>(count); }

/// JSON, which may be compressed with gzip or xz.
dvrprof::Report load_report(const std::string& path);

/// As JSON, or as the path's ending says: .gz or .npz. The file appears whole or not at all.
void save_report(const dvrprof::Report& report, const std::string& path);

/// Throws, before any wait, if `output` cannot be written or would replace one of the inputs.
void check_output(const std::string& output, const std::vector<std::string>& inputs);

/// The JSON of all but the maps, which become empty arrays.
std::string json_without_maps(const ReportData& report);

}  // namespace tools
