// The one way to write a file that the user asked for.
#pragma once

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "dvrprof/detail/error.hpp"
#include "dvrprof/detail/file.hpp"

namespace dvrprof::detail {

/// Whether `path` is a regular file that is not empty, so that writing to it would destroy data.
inline bool holds_data(const std::string& path) {
  struct stat file{};
  return ::stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_size != 0;
}

/// A file that appears whole or not at all. The bytes collect in a temporary file, so a process
/// that is killed leaves nothing behind. The old file stays until commit(), and the new one gets
/// its permissions. Pipes and devices cannot be replaced, and are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_(std::move(path)) {
    name_errors([&] {
      exists_ = ::stat(path_.c_str(), &old_) == 0;
      if (path_.empty() || (exists_ && !S_ISREG(old_.st_mode))) {
        file_ = File(path_, O_WRONLY);
        return;
      }
      if (exists_ ? ::access(path_.c_str(), W_OK) != 0 : errno != ENOENT) check_system(-1, "");
      // Write what a symbolic link points to, even if that is not there yet, and keep the link.
      target_ = std::filesystem::absolute(path_);
      while (std::filesystem::is_symlink(target_))
        target_ = target_.parent_path() / std::filesystem::read_symlink(target_);
      file_ = File::temporary(target_.parent_path());
    });
  }

  void write(std::string_view bytes) {
    if (buffer_.size() + bytes.size() <= buffer_bytes) {
      buffer_ += bytes;
      return;
    }
    name_errors([&] {
      file_.write(buffer_);
      file_.write(bytes);
    });
    buffer_.clear();
  }

  void commit() {
    name_errors([&] {
      file_.write(buffer_);
      if (!target_.empty()) replace_target();
      file_.close();
    });
  }

 private:
  static constexpr std::size_t buffer_bytes = 1 << 18;

  /// Not every file system can give a name to a file that has none, so the bytes are copied to a
  /// named draft, which is renamed. Signals to this thread wait until the draft is gone.
  void replace_target() const {
    sigset_t all, before;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before);
    const auto unblock = [](sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<sigset_t, decltype(unblock)> blocked(&before, unblock);
    const std::string path = unique_path(target_.parent_path());
    const std::unique_ptr<const char, int (*)(const char*)> remove(path.c_str(), ::unlink);

    File draft(path, O_WRONLY | O_CREAT | O_EXCL, exists_ ? old_.st_mode & 0700 : 0666);
    if (exists_) {
      // If the old file's group cannot be kept, the new group must not get its permissions.
      const int to = draft.descriptor();
      const bool same_group = ::fchown(to, old_.st_uid, old_.st_gid) == 0 ||
                              ::fchown(to, static_cast<uid_t>(-1), old_.st_gid) == 0;
      ::fchmod(to, old_.st_mode & (same_group ? 0777 : 0707));
    }
    file_.for_each_piece([&](u64 offset, std::string_view piece) {
      // Frees the piece's disk blocks, so that a large trace does not need room twice.
      static_cast<void>(!::fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     static_cast<off_t>(offset), static_cast<off_t>(piece.size())));
      draft.write(piece);
    });
    draft.close();
    check_system(std::rename(path.c_str(), target_.c_str()), "");
  }

  /// Runs `step`, and turns a system error into one that names the user's path.
  template <class Step>
  void name_errors(const Step& step) const try {
    step();
  } catch (const std::system_error& error) {
    throw Error("dvrprof: cannot write \"" + path_ + "\": " + error.code().message() +
                "; choose a file in a folder that exists, is writable and has room");
  }

  std::string path_, buffer_;
  std::filesystem::path target_;  ///< The file to replace. Empty for a pipe or a device.
  struct stat old_{};
  bool exists_ = false;
  File file_;
};

}  // namespace dvrprof::detail
