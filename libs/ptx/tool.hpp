// Runs one of the CUDA Toolkit's programs from within somebody else's process.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "ptx/file.hpp"

namespace ptx {

/// A program of the toolkit: that on the path, or else that which built dvrprof. Empty if absent.
std::filesystem::path find_tool(const std::string& name);

/// What tells this release of the program from any other. Empty if it is absent.
std::string tool_identity(const std::string& name);

/// One call. All its files are in memory, so neither a full disk nor an interrupt concerns it.
class ToolCall {
 public:
  explicit ToolCall(std::string tool) : tool_(std::move(tool)) {}

  /// Returns the path of a new file with those bytes, to put into an argument.
  std::string input(std::string_view bytes) { return files_.emplace_back(bytes).path(); }
  /// For nvlink, which tells its inputs' format by their names. They follow the other arguments.
  void add_cubin(std::string_view bytes) { cubins_ += input(bytes) + ' '; }
  /// The path of the file that the program is to write.
  std::string output() const { return output_.path(); }

  struct Result {
    std::string output, printed, messages;  ///< The latter two are standard output and error.
  };
  /// Throws ptx::Error, with the program's own reason, unless it ends with status 0.
  Result run(const std::vector<std::string>& arguments) const;

 private:
  std::string tool_, cubins_;
  std::deque<File> files_;
  File output_;
};

}  // namespace ptx
