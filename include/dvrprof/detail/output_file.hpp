#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "dvrprof/detail/config.hpp"
#include "dvrprof/detail/error.hpp"

namespace dvrprof::detail {

/// Whether writing to `path` would replace something: it is a file, and not an empty one.
inline bool holds_data(const std::string& path) {
  struct stat file{};
  return ::stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_size != 0;
}

/// A file that appears whole or not at all: what was there before stays until commit(), and hands
/// on its permissions. Pipes and devices cannot be replaced, and are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_(std::move(path)) {
    struct stat old{};
    const bool exists = ::stat(path_.c_str(), &old) == 0;
    if (path_.empty() || (exists && !S_ISREG(old.st_mode))) {
      file_ = std::fopen(path_.c_str(), "wb");
      if (file_ == nullptr) fail();
      return;
    }
    if (exists ? ::access(path_.c_str(), W_OK) != 0 : errno != ENOENT) fail();
    // Write what a symbolic link points to, even if that is not there yet, and keep the link.
    target_ = path_;
    while (std::filesystem::is_symlink(target_))
      target_ = target_.parent_path() / std::filesystem::read_symlink(target_);
    const int draft = open_draft(exists ? old.st_mode & 0700 : 0666);
    if (draft < 0) fail();
    // A group's permissions are not for another group.
    if (exists) {
      const bool same_group = ::fchown(draft, old.st_uid, old.st_gid) == 0 ||
                              ::fchown(draft, static_cast<uid_t>(-1), old.st_gid) == 0;
      ::fchmod(draft, old.st_mode & (same_group ? 0777 : 0707));
    }
    file_ = ::fdopen(draft, "wb");
    if (file_ == nullptr) fail();
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    if (file_ != nullptr) std::fclose(file_);
    if (!draft_.empty()) std::remove(draft_.c_str());
  }

  void write(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
  }

  void commit() {
    if (std::fflush(file_) != 0) fail();
    if (!target_.empty() && draft_.empty()) {
      // A link cannot replace a file, so the draft has a name for a moment.
      const std::string own = "/proc/self/fd/" + std::to_string(::fileno(file_));
      draft_ = draft_name();
      if (::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) fail();
    }
    if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
    if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
    draft_.clear();
  }

 private:
  std::filesystem::path draft_name() const {
    static std::atomic<u64> serial{0};
    return target_.parent_path() /
           (".dvrprof-" + std::to_string(::getpid()) + '-' + std::to_string(serial++));
  }

  /// A file with no name is gone with the process, however that ends. NFS has no such files.
  int open_draft(mode_t mode) {
#ifdef O_TMPFILE
    const std::filesystem::path folder = target_.parent_path() / ".";
    const int unnamed = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (unnamed >= 0) return unnamed;
#endif
    draft_ = draft_name();
    return ::open(draft_.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, mode);
  }

  [[noreturn]] void fail() const {
    const std::string cause = std::strerror(errno);
    throw Error("dvrprof: cannot write \"" + path_ + "\": " + cause +
                "; choose a file in a folder that exists, is writable and has room");
  }

  std::string path_;
  std::filesystem::path target_, draft_;  ///< Empty if there is none, or it has no name.
  std::FILE* file_ = nullptr;
};

}  // namespace dvrprof::detail
