#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <utility>

#include "dvrprof/detail/error.hpp"

namespace dvrprof::detail {

/// Append-only storage on disk. The file is made on first use and unlinked at once, so that not
/// even a crash leaves it behind. Safe to use from several threads.
class SpillFile {
 public:
  SpillFile(std::string directory, u64 budget) : directory_(std::move(directory)), budget_(budget) {
    if (!directory_.empty()) return;
    // Not /tmp, which is often held in memory.
    const char* from_environment = std::getenv("TMPDIR");
    directory_ =
        from_environment != nullptr && *from_environment != 0 ? from_environment : "/var/tmp";
  }
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile() {
    if (file_ >= 0) ::close(file_);
  }

  /// Returns the data's offset. Throws if the budget or the disk is full.
  u64 append(const void* data, std::size_t bytes) {
    const u64 offset = claim(bytes);
    transfer(::pwrite, static_cast<const char*>(data), bytes, offset, "write");
    return offset;
  }

  void read(void* data, std::size_t bytes, u64 offset) const {
    transfer(::pread, static_cast<char*>(data), bytes, offset, "read");
  }

  u64 size() const { return size_; }

  /// Reserves room, and returns its offset.
  u64 claim(std::size_t bytes) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (bytes > budget_ - size_) {
      throw Error("the trace outgrew its disk budget of " + std::to_string(budget_) +
                  " bytes; raise Options::spill_bytes or profile a smaller frame");
    }
    if (file_ < 0) {
      std::string path = directory_ + "/dvrprof-XXXXXX";
      file_ = ::mkostemp(path.data(), O_CLOEXEC);
      if (file_ < 0) fail("create");
      ::unlink(path.c_str());
    }
    return std::exchange(size_, size_ + bytes);
  }

 private:
  template <class Call, class Byte>
  void transfer(Call call, Byte* data, std::size_t bytes, u64 offset, const char* verb) const {
    for (std::size_t done = 0; done < bytes;) {
      const ssize_t moved =
          call(file_, data + done, bytes - done, static_cast<off_t>(offset + done));
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) fail(verb);
      done += static_cast<std::size_t>(moved);
    }
  }

  [[noreturn]] void fail(const char* verb) const {
    const std::string cause = std::strerror(errno);
    throw Error(
        std::string("cannot ") + verb + " the spill file in " + directory_ + " (" + cause +
        "); point TMPDIR or Options::spill_directory at a folder with room, or keep more of "
        "the trace in memory with DVRPROF_MEMORY_BYTES");
  }

  std::string directory_;
  u64 budget_;
  u64 size_ = 0;
  int file_ = -1;
  std::mutex mutex_;
};

}  // namespace dvrprof::detail
