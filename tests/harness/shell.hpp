// Runs this build's programs as a user would, and finds what they need from outside the project.
#pragma once

#include <sys/wait.h>

#include <cmath>
#include <dvrprof/read_report.hpp>

#include "harness/checks.hpp"
#include "harness/files.hpp"
#include "harness/skip.hpp"
#include "io/png.hpp"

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
  std::vector<io::Rgb> image(const std::string& out) const {
    return io::read_png(folder / (out + "/image.png")).pixels;
  }
};

/// The marcher's options for a frame that even the emulator renders in a second.
inline const std::string small_frame = " --detail 0.3 --size 40x24 --gpu t4";

/// What goes before a CUDA program on the command line.
inline std::string launcher() { return quote(TEST_PROGRAMS "/run-cuda"); }

/// The same, for a test that needs the emulator even where there is a GPU.
inline std::string emulator(const std::string& options = "") {
  return quote(TEST_PROGRAMS "/dvrprof") + " emulate " + options + " --";
}

/// The relative difference allowed between CUDA's and the CPU back end's counts. A GPU may group
/// lanes in its own way, and rounds in its own way when it filters a texture.
inline double cuda_tolerance() {
  Shell shell;
  shell.expect_success("run-cuda --where");
  return shell.output == "gpu\n" ? 0.02 : 0;
}

inline bool is_within(double tolerance, std::uint64_t actual, std::uint64_t expected) {
  return std::abs(double(actual) - double(expected)) <= tolerance * double(expected);
}

inline std::string outside_data(const std::string& part) {
  return environment("DVRPROF_TEST_DATA") + '/' + part;
}

/// Skips the test if the data is absent.
inline bool has_outside_data(const std::string& part) {
  if (std::filesystem::exists(outside_data(part))) return true;
  skip("DVRPROF_TEST_DATA names no folder that holds " + part);
  return false;
}

}  // namespace testing
