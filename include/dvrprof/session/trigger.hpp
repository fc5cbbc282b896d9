// Picks the frames of a running program that are to be profiled.
#pragma once

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <string>

#include "dvrprof/detail/error.hpp"

namespace dvrprof::detail {

class DVRPROF_DETAIL_SHARED Trigger {
 public:
  static void arm() noexcept { armed_ = true; }

  /// Counts a frame, and says whether it is one to profile.
  static bool fires() {
    const bool numbered = ++frames_ == wanted_frame();
    return armed_.exchange(false) || numbered;
  }

 private:
  /// 0 for none.
  static u64 wanted_frame() {
    const char* const text = std::getenv("DVRPROF_FRAME");
    if (text == nullptr || *text == 0) return 0;
    u64 number = 0;
    if (*std::from_chars(text, text + std::strlen(text), number).ptr == 0 && number != 0)
      return number;
    throw Error(std::string("dvrprof: DVRPROF_FRAME must be a frame's number, from 1, not \"") +
                text + '"');
  }

  static inline std::atomic<bool> armed_{false};
  static inline std::atomic<u64> frames_{0};
};

}  // namespace dvrprof::detail
