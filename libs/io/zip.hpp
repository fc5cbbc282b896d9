// Writes a ZIP archive, with minizip.
#pragma once

#include <dvrprof/detail/output_file.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace io {

/// Writes a ZIP archive, which appears whole at commit() or not at all.
class ZipWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit ZipWriter(const std::string& path);

  /// Adds a member, whose contents fill(sink) supplies. They may exceed 4 GiB.
  void add(const std::string& name, const std::function<void(const Sink&)>& fill);
  void commit();

 private:
  void require(bool succeeded) const;

  std::string path_;
  dvrprof::detail::OutputFile file_;
  /// The archive is built in this temporary file, since minizip seeks back to fill in sizes and
  /// `file_` may be a pipe. It is in memory, so that it needs no room on another disk.
  dvrprof::detail::File draft_ = dvrprof::detail::File::in_memory();
  std::unique_ptr<void, int (*)(void*)> zip_;
};

}  // namespace io
