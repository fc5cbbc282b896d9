// Runs this build's programs as a user would, and finds what they need from outside the project.
#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <dvrprof/read_report.hpp>

#include "harness/checks.hpp"
#include "harness/files.hpp"
#include "support/png.hpp"

namespace testing {

inline std::string quote(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + '\'';
}

/// Each has a folder of its own to work in.
struct Shell {
  ScratchFolder folder;
  std::string output;

  /// `before` may set variables and name a launcher. Returns the exit status.
  int run(const std::string& command, const std::string& before = "") {
    const std::string line = "cd " + quote(folder.path()) + " && " + before + ' ' +
                             quote(TEST_PROGRAMS) + '/' + command + " >log 2>&1";
    const int status = std::system(line.c_str());
    output = read_file(folder / "log");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  void expect_success(const std::string& command, const std::string& before = "") {
    const int status = run(command, before);
    REQUIRE_MESSAGE(status == 0, output);
  }

  void expect_refusal(const std::string& command, const std::string& text,
                      const std::string& before = "") {
    CHECK(run(command, before) == 2);
    CHECK_MESSAGE(contains(output, text), output);
  }

  dvrprof::Report report(const std::string& out = ".") const {
    return dvrprof::read_report(folder / (out + "/report.json"));
  }
  std::vector<support::Rgb> image(const std::string& out) const {
    return support::read_png(folder / (out + "/image.png")).pixels;
  }
};

/// The marcher's options for a frame that even a launcher renders in a second.
inline const std::string small_frame = " --detail 0.3 --size 40x24 --gpu t4";

/// What goes before a CUDA program on the command line.
inline std::string launcher() {
  const std::string path = environment("DVRPROF_CUDA_LAUNCHER");
  return path.empty() ? "" : quote(path);
}

/// Says so if it cannot.
inline bool can_run_cuda() {
  if (!launcher().empty() || Shell().run("first") == 0) return true;
  std::puts("SKIPPED: no GPU and no launcher");
  return false;
}

inline std::string outside_data(const std::string& part) {
  return environment("DVRPROF_TEST_DATA") + '/' + part;
}

/// Says so if the data is absent.
inline bool has_outside_data(const std::string& part) {
  if (std::filesystem::exists(outside_data(part))) return true;
  std::printf("SKIPPED: DVRPROF_TEST_DATA names no folder that holds %s\n", part.c_str());
  return false;
}

}  // namespace testing
