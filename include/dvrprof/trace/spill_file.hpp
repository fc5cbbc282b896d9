#pragma once

#include <cstdlib>
#include <mutex>

#include "dvrprof/detail/error.hpp"
#include "dvrprof/detail/file.hpp"

namespace dvrprof::detail {

/// Append-only storage for the part of a trace that does not fit in memory. It is a temporary
/// file, made on first use. Safe to use from several threads.
class SpillFile {
 public:
  SpillFile(std::string directory, u64 budget) : directory_(std::move(directory)), budget_(budget) {
    if (!directory_.empty()) return;
    // The default is not /tmp, which is often held in memory.
    const char* from_environment = std::getenv("TMPDIR");
    directory_ =
        from_environment != nullptr && *from_environment != 0 ? from_environment : "/var/tmp";
  }

  /// Returns the data's offset in bytes. Throws if the budget or the disk is full.
  u64 append(const void* data, std::size_t bytes) try {
    const u64 offset = claim(bytes);
    file_.write_at(offset, data, bytes);
    return offset;
  } catch (const std::system_error& error) {
    fail("write", error);
  }

  void read(void* data, std::size_t bytes, u64 offset) const try {
    file_.read_at(offset, data, bytes);
  } catch (const std::system_error& error) {
    fail("read", error);
  }

  /// Reserves room at the end of the file, and returns its offset in bytes.
  u64 claim(std::size_t bytes) try {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (bytes > budget_ - size_) {
      throw Error("the trace outgrew its disk budget of " + std::to_string(budget_) +
                  " bytes; raise Options::spill_bytes or profile a smaller frame");
    }
    if (!file_.is_open()) file_ = File::temporary(directory_);
    return std::exchange(size_, size_ + bytes);
  } catch (const std::system_error& error) {
    fail("create", error);
  }

 private:
  [[noreturn]] void fail(const std::string& verb, const std::system_error& error) const {
    throw Error("cannot " + verb + " the spill file in " + directory_ + " (" +
                error.code().message() +
                "); point TMPDIR or Options::spill_directory at a folder with room, or keep more "
                "of the trace in memory with DVRPROF_MEMORY_BYTES");
  }

  std::string directory_;
  u64 budget_;
  u64 size_ = 0;
  File file_;
  std::mutex mutex_;
};

}  // namespace dvrprof::detail
