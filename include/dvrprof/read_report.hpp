// Opens a saved report. dvrprof.hpp leaves this out, since a renderer has no use for it.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <istream>
#include <string>

#include "dvrprof/report.hpp"
#include "dvrprof/report/json_reader.hpp"

namespace dvrprof {

/// Reads what Report::write_json or write_compact wrote. Throws an Error that gives `name` and the
/// key or byte.
inline Report read_report(std::istream& json, const std::string& name) {
  return {detail::JsonReader(*json.rdbuf(), name).read()};
}

inline Report read_report(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error("dvrprof: " + path + ": cannot open the file: " + std::strerror(errno));
  return read_report(file, path);
}

}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
