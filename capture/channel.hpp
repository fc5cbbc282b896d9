// How `dvrprof run` and the library that it loads into the program talk to each other.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "dvrprof/detail/file.hpp"

namespace run {

/// A few in-memory files of the `dvrprof run` command, which other processes open through /proc.
/// They need no disk space, and vanish however the command ends.
class RunChannel {
 public:
  enum File : std::uint8_t {
    settings,       ///< RunSettings.
    kernels,        ///< A line for each kernel that any process has launched.
    later_kernels,  ///< A line for each that was first launched after the default frame.
    claims,     ///< Each process that wants to record appends a line with its id. The first wins.
    omissions,  ///< A line for each kind of launch that no process could record.
    failure,    ///< Why the recording process could make no report.
    report,     ///< The report, as JSON with compact maps.
    outcome,    ///< RunOutcome. It is written once the report is whole.
    activity,   ///< What the library is doing: see set_activity().
    question,   ///< Not empty if a process needs the GPU's architecture before it starts CUDA.
    answer,     ///< That architecture, such as 90, or 0 if there is no GPU.
    requests,   ///< With --live: a byte for each full profile that the user has asked for.
    file_count
  };

  /// The environment variable that holds address().
  static constexpr const char* variable = "DVRPROF_RUN";

  /// The address that this process was given. Empty unless it runs under `dvrprof run`.
  static std::string inherited_address() {
    const char* const address = std::getenv(variable);
    return address == nullptr ? "" : address;
  }

  /// Makes the files, which last as long as this process.
  static RunChannel create() {
    std::string address = std::filesystem::read_symlink("/proc/self");
    const std::string name = name_for(address);
    static auto& files = *new std::vector<OpenFile>;
    for (int i = 0; i < file_count; ++i)
      address += ' ' + std::to_string(files.emplace_back(OpenFile::in_memory(name)).descriptor());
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
    try {
      const OpenFile out(path(file), O_WRONLY | O_APPEND);
      out.write(bytes);
      return static_cast<std::uint64_t>(::lseek(out.descriptor(), 0, SEEK_CUR)) - bytes.size();
    } catch (const std::system_error& error) {
      fail(error.code().message());
    }
  }

  std::string read(File file) const { return OpenFile(path(file), O_RDONLY).read(); }

  /// Replaces the one short text in the file `activity`.
  void set_activity(std::string text) const {
    constexpr std::size_t record_bytes = 128;
    text.resize(record_bytes);
    OpenFile(path(activity), O_WRONLY).write(text);
  }
  std::string current_activity() const {
    const std::string record = read(activity);
    return record.substr(0, record.find('\0'));
  }

  /// Appends a line, for a caller that must not throw. If that fails, it goes to standard error.
  void note(File file, const std::string& line) const noexcept {
    try {
      append(file, line + '\n');
    } catch (const std::exception& error) {
      std::fprintf(stderr, "dvrprof run: %s (%s)\n", line.c_str(), error.what());
    }
  }

  std::uint64_t size(File file) const { return std::filesystem::file_size(path(file)); }
  bool has(File file) const { return size(file) != 0; }
  /// With --live the command clears `report` and then `outcome`, which lets the next frame be sent.
  void clear(File file) const { std::filesystem::resize_file(path(file), 0); }

  /// send() and receive() pass one value through a file. It is CBOR, as paths need not be UTF-8.
  template <class Value>
  void send(File file, const Value& value) const {
    std::string bytes;
    nlohmann::json::to_cbor(value, bytes);
    append(file, bytes);
  }
  template <class Value>
  Value receive(File file) const {
    return nlohmann::json::from_cbor(read(file)).get<Value>();
  }

 private:
  using OpenFile = dvrprof::detail::File;

  static std::string name_for(const std::string& process) { return "dvrprof-run-" + process + '-'; }

  [[noreturn]] static void fail(const std::string& cause) {
    throw std::runtime_error("cannot use the memory that dvrprof run shares with the program: " +
                             cause);
  }

  std::string address_, process_;
  std::array<std::string, file_count> numbers_;
};

}  // namespace run
