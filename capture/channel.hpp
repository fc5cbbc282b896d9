// How `dvrprof run` and the library that it loads into the program talk to each other.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace run {

/// A few files that only grow. They are memfds of the command, which other processes open through
/// /proc. So they need no room on any disk, and nothing is left of them however the command ends.
class RunChannel {
 public:
  enum File : std::uint8_t {
    settings,   ///< RunSettings.
    kernels,    ///< A line for each kernel that any process has launched.
    claims,     ///< A byte from each process that wants to record. The first one does.
    omissions,  ///< A line for each kind of launch that no process could record.
    failure,    ///< Why the recording process could make no report.
    report,     ///< In the compact form.
    outcome,    ///< RunOutcome. It is written once the report is whole.
    file_count
  };

  /// The environment variable that holds address().
  static constexpr const char* variable = "DVRPROF_RUN";

  /// Makes the files, which last as long as this process.
  static RunChannel create() {
    std::string address = std::filesystem::read_symlink("/proc/self");
    const std::string name = name_for(address);
    for (int i = 0; i < file_count; ++i) {
      const int file = ::memfd_create(name.c_str(), MFD_CLOEXEC);
      if (file < 0) fail(std::strerror(errno));
      address += ' ' + std::to_string(file);
    }
    return RunChannel(address);
  }

  /// `address` is the command's process id, and then the number of each file in that process.
  explicit RunChannel(std::string address) : address_(std::move(address)) {
    std::istringstream words(address_);
    words >> process_;
    for (std::string& number : numbers_) words >> number;
  }

  const std::string& address() const { return address_; }

  /// Throws if the command has ended, since another process may then have its id.
  std::string path(File file) const {
    std::string path = "/proc/" + process_ + "/fd/" + numbers_[file];
    std::error_code error;
    const std::string target = std::filesystem::read_symlink(path, error);
    if (target.find(name_for(process_)) == std::string::npos)
      fail(path + ": " + (error ? error.message() : "the command has ended") +
           "; both must run as one user, and see the same /proc");
    return path;
  }

  /// Returns the offset at which the bytes begin. Several processes may append at once.
  std::uint64_t append(File file, std::string_view bytes) const {
    const int out = ::open(path(file).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (out < 0) fail(std::strerror(errno));
    ssize_t written = 0;
    for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(written)) {
      written = ::write(out, rest.data(), rest.size());
      if (written <= 0) break;
    }
    const int error = written < 0 ? errno : 0;
    const off_t end = ::lseek(out, 0, SEEK_CUR);
    ::close(out);
    if (error != 0) fail(std::strerror(error));
    return static_cast<std::uint64_t>(end) - bytes.size();
  }

  /// Appends a line, for a caller that must not throw. If that fails, it goes to standard error.
  void note(File file, const std::string& line) const noexcept {
    try {
      append(file, line + '\n');
    } catch (const std::exception& error) {
      std::fprintf(stderr, "dvrprof run: %s (%s)\n", line.c_str(), error.what());
    }
  }

  bool has(File file) const { return std::filesystem::file_size(path(file)) != 0; }

  /// These two hold one value in a file, as CBOR, which keeps any bytes in a path.
  template <class Value>
  void send(File file, const Value& value) const {
    std::string bytes;
    nlohmann::json::to_cbor(value, bytes);
    append(file, bytes);
  }
  template <class Value>
  Value receive(File file) const {
    std::ifstream bytes(path(file), std::ios::binary);
    return nlohmann::json::from_cbor(bytes).get<Value>();
  }

 private:
  static std::string name_for(const std::string& process) { return "dvrprof-run-" + process + '-'; }

  [[noreturn]] static void fail(const std::string& cause) {
    throw std::runtime_error("cannot use the memory that dvrprof run shares with the program: " +
                             cause);
  }

  std::string address_, process_;
  std::array<std::string, file_count> numbers_;
};

}  // namespace run
