// Reports as files, in the forms that only the command knows.
#pragma once

#include <dvrprof/read_report.hpp>
#include <string>
#include <vector>

#include "tools/reports/report_data.hpp"

namespace tools {

using WantedMaps = dvrprof::detail::JsonReader::Maps;

/// JSON or the compact form. Either may be compressed with gzip or xz.
dvrprof::Report load_report(const std::string& path, WantedMaps maps = WantedMaps::all);

/// The same for showing, not for saving: each texture has become an allocation.
dvrprof::Report load_folded_report(const std::string& path, WantedMaps maps = WantedMaps::all);

/// As JSON, or as the path's ending says: .dvrprof, .gz or .npz. The file appears whole or not at
/// all.
void save_report(const dvrprof::Report& report, const std::string& path);

/// Throws, before any wait, if `output` cannot be written or would replace one of the inputs.
void check_output(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace tools
