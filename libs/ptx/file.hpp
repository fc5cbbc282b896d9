// An open file, whose every read and write is checked.
#pragma once

#include <string>

#include "ptx/basics.hpp"

namespace ptx {

/// Every function throws ptx::Error if the system refuses. Child processes do not inherit it.
class File {
 public:
  /// `flags` are those of open(2). Only its owner can read a file that this creates.
  File(const std::string& path, int flags);
  /// A file in memory. It has no name, so it needs no disk, and nothing can leave it behind.
  explicit File(std::string_view bytes = {});
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  /// A path for it, in this process and in a child that is given the descriptor.
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  std::string read() const;
  void write(std::string_view bytes) const;

  /// The bytes of a large file, of which only a few will be read.
  class Mapping {
   public:
    explicit Mapping(const File& file);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    std::string_view bytes() const { return bytes_; }

   private:
    std::string_view bytes_;
  };

 private:
  File(int opened, const char* action);
  size_t size() const;

  int descriptor_;
};

}  // namespace ptx
