// Open files with checked reads and writes, and the one way to make a temporary file.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// Returns the result of a system call. If that is negative, throws std::system_error, whose text
/// is "cannot ACTION: CAUSE".
template <class Result>
Result check_system(Result result, const char* action) {
  if (result >= 0) return result;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), std::string("cannot ") + action);
}

/// A hidden file name in `folder` that no other thread, process or NFS client will choose.
inline std::string unique_path(const std::string& folder) {
  u64 random = 0;
  check_system(::getentropy(&random, sizeof random), "name a file");
  return folder + "/.dvrprof-" + std::to_string(random);
}

/// Owns a file descriptor, which child processes do not inherit. Throws std::system_error.
class File {
 public:
  File() = default;
  /// `flags` and `mode` are those of open(2).
  File(const std::string& path, int flags, mode_t mode = 0600)
      : File(::open(path.c_str(), flags | O_CLOEXEC, mode)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File() {
    if (is_open()) ::close(descriptor_);
  }

  /// An empty temporary file on the disk that holds `folder`. It has no name, so the system frees
  /// it when it is closed, even after a crash.
  static File temporary(const std::string& folder) {
    const std::string path = unique_path(folder);
    File file(path, O_RDWR | O_CREAT | O_EXCL);
    ::unlink(path.c_str());
    return file;
  }

  /// A temporary file in memory, which a full disk cannot affect. `label` is its name in /proc.
  static File in_memory(const std::string& label = "dvrprof") {
    return File(::memfd_create(label.c_str(), MFD_CLOEXEC));
  }

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  /// A path that opens the file again, in this process or in a child that has the descriptor.
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

  u64 size() const {
    struct stat status{};
    check_system(::fstat(descriptor_, &status), "read a file");
    return static_cast<u64>(status.st_size);
  }

  /// The whole file, whatever its current position.
  std::string read() const {
    std::string bytes(size(), '\0');
    read_at(0, bytes.data(), bytes.size());
    return bytes;
  }

  /// Reads the file in pieces of 256 KiB, and calls visit(offset, bytes) for each.
  template <class Visit>
  void for_each_piece(const Visit& visit) const {
    std::string piece;
    for (u64 offset = 0, end = size(); offset < end; offset += piece.size()) {
      piece.resize(std::min<u64>(end - offset, 1 << 18));
      read_at(offset, piece.data(), piece.size());
      visit(offset, piece);
    }
  }

  /// Writes at the current position.
  void write(std::string_view bytes) const {
    repeat(bytes.size(), "write a file", [&](std::size_t done) {
      return ::write(descriptor_, bytes.data() + done, bytes.size() - done);
    });
  }

  /// read_at and write_at leave the position alone, so several threads may call them at once.
  void read_at(u64 offset, void* data, std::size_t bytes) const {
    repeat(bytes, "read a file", [&](std::size_t done) {
      return ::pread(descriptor_, static_cast<char*>(data) + done, bytes - done,
                     static_cast<off_t>(offset + done));
    });
  }
  void write_at(u64 offset, const void* data, std::size_t bytes) const {
    repeat(bytes, "write a file", [&](std::size_t done) {
      return ::pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done,
                      static_cast<off_t>(offset + done));
    });
  }

  /// Unlike the destructor, reports an error. NFS may report a failed write only here.
  void close() { check_system(::close(std::exchange(descriptor_, -1)), "write a file"); }

 private:
  explicit File(int descriptor) : descriptor_(check_system(descriptor, "open a file")) {}

  /// Calls transfer(bytes done) until all bytes are done, since the system may move only some.
  template <class Transfer>
  static void repeat(std::size_t bytes, const char* action, const Transfer& transfer) {
    for (std::size_t done = 0; done < bytes;) {
      const ssize_t moved = transfer(done);
      if (moved < 0 && errno == EINTR) continue;
      if (moved == 0) errno = ENODATA;
      done += static_cast<std::size_t>(check_system(moved == 0 ? -1 : moved, action));
    }
  }

  int descriptor_ = -1;
};

}  // namespace dvrprof::detail
