// Takes the digests of the source files that the running program was built from.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/report/sources.hpp"

namespace dvrprof::detail {

/// In nanoseconds since 1970.
struct FileTimes {
  long long modified;
  long long changed;  ///< Also set by a copy or a move that keeps `modified`.

  /// Empty unless it is a regular file.
  static std::optional<FileTimes> of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    const auto nanoseconds = [](const timespec& at) {
      return at.tv_sec * 1000000000LL + at.tv_nsec;
    };
    return FileTimes{nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
  }

  /// If the program was itself copied or unpacked, the times of change tell only in what order.
  bool is_after(const FileTimes& program) const {
    const bool is_as_linked = program.changed - program.modified < 1000000000LL;
    return modified > program.modified || (is_as_linked && changed > program.changed);
  }
};

/// Those of the program or of a library that it has loaded, whichever was built last.
inline std::optional<FileTimes> times_of_build() {
  std::optional<FileTimes> latest = FileTimes::of("/proc/self/exe");
  std::ifstream maps("/proc/self/maps");
  for (std::string line; latest && std::getline(maps, line);) {
    const std::size_t path = line.find('/');
    if (path == std::string::npos || line.find(" r-xp ") > path) continue;
    const std::optional<FileTimes> library = FileTimes::of(line.substr(path));
    if (library && library->modified > latest->modified) latest = library;
  }
  return latest;
}

/// A relative path is relative to wherever the compiler ran. That is mostly the current folder, the
/// program's, or one above that.
inline std::vector<std::filesystem::path> places_of_source(const std::filesystem::path& file) {
  std::vector<std::filesystem::path> places = {file};
  std::error_code ignored;
  std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe", ignored);
  while (file.is_relative() && folder.has_relative_path()) {
    folder = folder.parent_path();
    places.push_back(folder / file);
  }
  return places;
}

/// For ReportData::sources. A file that is not found, or whose text does not fit the report's
/// lines, gets no entry.
inline std::map<std::string, std::string> digest_sources(const ReportData& report) {
  const std::optional<FileTimes> built = times_of_build();
  std::map<std::string, std::string> digests;
  for (const auto& [file, named] : named_lines(report)) {
    const bool is_absolute = std::filesystem::path(file).is_absolute();
    for (const std::filesystem::path& place : places_of_source(file)) {
      const std::optional<FileTimes> times = FileTimes::of(place.string());
      if (named.empty() || !times) continue;
      if (built && times->is_after(*built)) {
        digests[file] = changed_since_build;
        continue;
      }
      std::string bytes;
      std::ifstream input(place, std::ios::binary);
      for (char c = 0; bytes.size() < most_source_bytes && input.get(c);) bytes += c;
      const std::vector<std::string> text = lines_of_source(bytes);
      if (first_misfit(text, named, is_absolute) != 0) continue;
      digests[file] = digest_of_source(text);
      break;
    }
  }
  return digests;
}

}  // namespace dvrprof::detail
