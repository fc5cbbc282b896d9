// Runs one of the CUDA Toolkit's programs from within the profiled program's process.
#pragma once

#include <filesystem>
#include <future>
#include <string>
#include <vector>

#include "dvrprof/detail/file.hpp"
#include "ptx/basics.hpp"

namespace ptx {

/// Looks on the path, and then in the toolkit that built dvrprof. Empty if the program is absent.
std::filesystem::path find_tool(const std::string& name);

/// The program's version, path, size and date, for cache keys. Empty if it is absent.
std::string tool_identity(const std::string& name);

/// One run of a tool. Its inputs and outputs are files in memory, so a full disk cannot make it
/// fail, and an interrupt leaves nothing behind. Every function throws ptx::Error.
class ToolCall {
 public:
  explicit ToolCall(const std::string& tool);

  /// Returns the path of a new file with those bytes, to put into an argument.
  std::string input(std::string_view bytes);
  /// Adds an input after all arguments, under a name that ends in .cubin, as nvlink requires.
  void add_cubin(std::string_view bytes) { cubins_ += input(bytes) + ' '; }
  /// The path of the file that the tool is to write.
  const std::string& output() const { return output_; }

  struct Result {
    std::string output, printed, messages;  ///< The output file, stdout and stderr.
  };
  /// Starts the tool in the background, at most as many at once as there are cores. Unless it ends
  /// with status 0, get() throws with the tool's own reason. The call cannot be used again.
  std::future<Result> start(const std::vector<std::string>& arguments);

 private:
  std::filesystem::path program_;
  std::vector<dvrprof::detail::File> files_;  ///< The output, and then the inputs.
  std::string output_, cubins_;
};

}  // namespace ptx
