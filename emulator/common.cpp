#include "emulator/common.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "emulator/device/logging.hpp"

namespace emulator {

const Options& options() {
  static const Options* parsed = [] {
    auto text = [](const char* name, const char* fallback) {
      const char* value = std::getenv(name);
      return value && *value ? value : fallback;
    };
    auto number = [&](const char* name, const char* fallback, u64 least, u64 most) {
      const char* value = text(name, fallback);
      char* end;
      u64 result = std::strtoull(value, &end, 10);
      if (*end || *value == '-' || result < least || result > most)
        die(exit_unsupported, format("%s must be a whole number from %lu to %lu, not '%s'", name,
                                     least, most, value));
      return result;
    };
    return new Options{.seed = number("DVRPROF_EMULATOR_SEED", "0", 0, ~0ull),
                       .gpu = text("DVRPROF_EMULATOR_GPU", ""),
                       .sms = u32(number("DVRPROF_EMULATOR_SMS", "0", 0, 1024)),
                       .memory = number("DVRPROF_EMULATOR_MEMORY", "4096", 1, 1 << 18) << 20,
                       .watchdog = double(number("DVRPROF_EMULATOR_WATCHDOG", "20", 0, 1 << 20)),
                       .latency = double(number("DVRPROF_EMULATOR_LATENCY", "5", 0, 1 << 20)) / 1e3,
                       .threads = u32(number("DVRPROF_EMULATOR_THREADS", "0", 0, 1024)),
                       .display = number("DVRPROF_EMULATOR_DISPLAY", "0", 0, 1) != 0,
                       .stats = number("DVRPROF_EMULATOR_STATS", "0", 0, 1) != 0,
                       .trace = text("DVRPROF_EMULATOR_TRACE", "")};
  }();
  return *parsed;
}

void die(ExitStatus status, const std::string& message) {
  std::fflush(stdout);
  flush_trace();
  std::fprintf(stderr, "dvrprof emulate: %s\n", message.c_str());
  std::fflush(stderr);
  _exit(status);
}

void unsupported(const std::string& what) {
  die(exit_unsupported,
      "the emulator lacks " + what + "; the program must avoid that, or run on a GPU");
}

std::string format(const char* pattern, ...) {
  va_list args;
  va_start(args, pattern);
  char* text = nullptr;
  int length = vasprintf(&text, pattern, args);
  va_end(args);
  if (length < 0) return {};
  std::string result(text, length);
  std::free(text);
  return result;
}

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace emulator
