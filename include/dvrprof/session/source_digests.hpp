// Takes the digests of the source files that the running program was built from.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/sources.hpp"

namespace dvrprof::detail {

/// A file's times, in nanoseconds since 1970, and its size.
struct FileStatus {
  long long modified;
  long long changed;  ///< Also set by a copy or a move that keeps `modified`.
  long long bytes;

  /// Empty unless it is a regular file.
  static std::optional<FileStatus> of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    const auto nanoseconds = [](const timespec& at) {
      return at.tv_sec * 1000000000LL + at.tv_nsec;
    };
    return FileStatus{nanoseconds(status.st_mtim), nanoseconds(status.st_ctim), status.st_size};
  }

  /// Whether this source file is newer than the program. If the program was copied or unpacked
  /// after it was linked, `changed` gives only the order of copying, so just `modified` is
  /// compared.
  bool is_after(const FileStatus& program) const {
    const bool is_as_linked = program.changed - program.modified < 1000000000LL;
    return modified > program.modified || (is_as_linked && changed > program.changed);
  }
};

/// The status of the program or of a library that it has loaded, whichever was built last.
inline std::optional<FileStatus> status_of_build() {
  std::optional<FileStatus> latest = FileStatus::of("/proc/self/exe");
  std::ifstream maps("/proc/self/maps");
  for (std::string line; latest && std::getline(maps, line);) {
    const std::size_t path = line.find('/');
    if (path == std::string::npos || line.find(" r-xp ") > path) continue;
    const std::optional<FileStatus> library = FileStatus::of(line.substr(path));
    if (library && library->modified > latest->modified) latest = library;
  }
  return latest;
}

/// The paths at which to look for a source file. A relative path is relative to where the compiler
/// ran, so try the current folder, the program's folder, and each folder above that.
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

/// A source file as digest_sources() caches it, since a program may make a report every frame.
struct SourceText {
  long long changed = -1;  ///< FileStatus::changed when the file was read.
  BareCode code{std::vector<std::string>()};
  std::string digest;

  void read_if_changed(const std::filesystem::path& path, const FileStatus& status) {
    if (std::exchange(changed, status.changed) == status.changed) return;
    std::string bytes(std::min<std::size_t>(status.bytes, most_source_bytes), '\0');
    std::ifstream input(path, std::ios::binary);
    bytes.resize(input.read(bytes.data(), static_cast<std::streamsize>(bytes.size())).gcount());
    const std::vector<std::string> lines = lines_of_source(bytes);
    code = BareCode(lines);
    digest = digest_of_source(lines);
  }
};

/// The digest of each source file that the report names, for ReportData::sources. A file gets none
/// if it is not found, or if its text does not match the report's lines.
inline std::map<std::string, std::string> digest_sources(const ReportData& report) {
  // Never destroyed, since `dvrprof run` makes its report while the process exits.
  static auto& texts = *new std::map<std::string, SourceText>;
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  const std::optional<FileStatus> built = status_of_build();
  std::map<std::string, std::string> digests;
  for (const auto& [file, named] : named_lines(report)) {
    const bool is_absolute = std::filesystem::path(file).is_absolute();
    for (const std::filesystem::path& place : places_of_source(file)) {
      const std::optional<FileStatus> status = FileStatus::of(place.string());
      if (named.empty() || !status) continue;
      if (built && status->is_after(*built)) {
        digests[file] = changed_since_build;
        continue;
      }
      SourceText& text = texts[place.string()];
      text.read_if_changed(place, *status);
      if (first_misfit(text.code, named, is_absolute) != 0) continue;
      digests[file] = text.digest;
      break;
    }
  }
  return digests;
}

}  // namespace dvrprof::detail
