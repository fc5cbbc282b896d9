#pragma once

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "dvrprof/detail/error.hpp"

namespace dvrprof::detail {

/// A file that appears whole or not at all: what was there before stays until commit(). Pipes and
/// devices cannot be replaced, and are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_(std::move(path)) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::file_status status = fs::status(path_, error);
    if (!path_.empty() && (!fs::exists(status) || fs::is_regular_file(status))) {
      // Replace what a symbolic link points to, not the link.
      target_ = fs::exists(status) ? fs::canonical(path_, error) : fs::path(path_);
      if (fs::exists(status) && ::access(path_.c_str(), W_OK) != 0) fail();
      static std::atomic<u64> serial{0};
      draft_ = target_.parent_path() /
               (".dvrprof-" + std::to_string(::getpid()) + '-' + std::to_string(serial++));
    }
    file_ = std::fopen(draft_.empty() ? path_.c_str() : draft_.c_str(), "wb");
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
    if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
    if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
    draft_.clear();
  }

 private:
  [[noreturn]] void fail() const {
    const std::string cause = std::strerror(errno);
    throw Error("dvrprof: cannot write \"" + path_ + "\": " + cause +
                "; choose a file in a folder that exists, is writable and has room");
  }

  std::string path_;
  std::filesystem::path target_, draft_;
  std::FILE* file_ = nullptr;
};

}  // namespace dvrprof::detail
