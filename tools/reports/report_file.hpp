// Loads and saves reports, including the compressed and NumPy forms that the library lacks.
#pragma once

#include <dvrprof/read_report.hpp>
#include <string>
#include <vector>

#include "tools/reports/report_data.hpp"

namespace tools {

using WantedMaps = dvrprof::detail::JsonReader::Maps;

/// Loads a report in JSON or in the compact form. Either may be compressed with gzip or xz.
dvrprof::Report load_report(const std::string& path, WantedMaps maps = WantedMaps::all);

/// The same for one that is in memory, and not compressed.
dvrprof::Report parse_report(const std::string& bytes, WantedMaps maps);

/// Loads a report for display: textures and local memory are folded into the list of allocations.
/// Do not save the result.
dvrprof::Report load_folded_report(const std::string& path, WantedMaps maps = WantedMaps::all);

/// Saves a report in the form that the path's extension names (.dvrprof, .gz or .npz), or else as
/// JSON. The file appears whole or not at all.
void save_report(const dvrprof::Report& report, const std::string& path);

/// Throws if `output` cannot be written or would replace one of the inputs. Call it before slow
/// work.
void check_output(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace tools
