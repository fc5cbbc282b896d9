#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

namespace io {

/// A progress bar on standard error, if that is a terminal. It erases itself when a stage is done.
class ProgressBar {
 public:
  void operator()(const char* stage, double done) {
    const int percent = static_cast<int>(done * 100);
    if (!terminal_ || percent == shown_) return;
    shown_ = percent;
    std::fputs("\r\033[K", stderr);
    if (percent >= 100) return;
    std::fprintf(stderr, "%-11s [%-25s] %2d%%", stage, std::string(percent / 4, '#').c_str(),
                 percent);
  }

 private:
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  int shown_ = -1;
};

}  // namespace io
