// Writes a ZIP archive, with minizip.
#pragma once

#include <dvrprof/detail/output_file.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace io {

/// The file appears whole, at commit(), or not at all.
class ZipWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit ZipWriter(const std::string& path);

  /// fill(sink) supplies the member's contents, which may pass 4 GiB.
  void add(const std::string& name, const std::function<void(const Sink&)>& fill);
  void commit();

 private:
  void require(bool succeeded) const;

  std::string path_;
  dvrprof::detail::OutputFile file_;
  /// minizip goes back to fill in sizes, which it could not do if `file_` were a pipe. The draft
  /// is in memory, so that it needs no room on another disk.
  dvrprof::detail::File draft_ = dvrprof::detail::File::in_memory();
  std::unique_ptr<void, int (*)(void*)> zip_;
};

}  // namespace io
