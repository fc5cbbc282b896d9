#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace io {

/// The last step of main(). Returns `status`, or 2 with a message if something printed was lost.
inline int finish_output(const char* program, int status) {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  std::fprintf(stderr, "%s: cannot write to the standard output: %s\n", program,
               std::strerror(errno));
  return 2;
}

}  // namespace io
