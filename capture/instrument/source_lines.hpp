// The source line of a statement, with the lines that it was inlined into.
#pragma once

#include <map>
#include <string>

#include "capture/instrument/probe.hpp"

namespace instrument {

class SourceLines {
 public:
  explicit SourceLines(const ptx::Module& module);

  /// Lines in the headers of CUDA's intrinsics and of dvrprof are charged to their callers. With no
  /// line information, the function's name is given as the file.
  dvrprof::detail::SourceSite site(const ptx::FunctionText& text,
                                   const ptx::ParsedFunction& function, u32 location) const;

 private:
  struct File {
    std::string path;
    bool is_wrapper;
  };

  std::map<u32, File> files_;
};

}  // namespace instrument
