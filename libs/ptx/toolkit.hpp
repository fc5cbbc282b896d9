// Runs the CUDA Toolkit's programs on PTX, as a GPU's driver would. Like the driver it keeps the
// results, in ~/.cache/dvrprof.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ptx/fatbin.hpp"

namespace ptx {

/// A program of the toolkit: that on the path, or else that which built dvrprof. Empty if absent.
std::filesystem::path find_tool(const std::string& name);

/// Machine code for some units, in a folder that lasts as long as this object. It throws ptx::Error
/// with the first line of what a program said.
class Assembly {
 public:
  /// `architecture` is raised to that of the PTX if need be.
  Assembly(const DeviceCode& code, u32 architecture);
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;

  std::map<std::string, u32> registers() const;
  /// All that ptxas and nvlink said.
  const std::string& messages() const { return messages_; }
  /// What `nvdisasm -c -gp` prints. The unit needs -lineinfo or -g among its options.
  std::string disassemble(size_t unit) const;
  /// Fat binaries, one after another: that of each unit, and then the linked one if there is one.
  std::string fat_binaries() const;

 private:
  struct Folder : std::filesystem::path {
    Folder();
    ~Folder();
  };

  std::string file(size_t unit, const char* ending) const;
  std::string run(std::vector<std::string> words) const;
  std::string make(const std::vector<std::string>& words, const std::string& output) const;

  const DeviceCode& code_;
  Folder folder_;
  std::string messages_;
  std::string architecture_;  ///< Such as 90 or 90a.
};

/// Returns make(), or what that returned when it last had the same other arguments.
std::string cached(const std::string& purpose, const DeviceCode& code, u32 architecture,
                   const std::function<std::string()>& make);

}  // namespace ptx
