// The subcommands of dvrprof. Each file here declares one's options, and calls the code that does
// the work. The parsed options are static variables, since the callback runs after add_*() returns.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdio>
#include <string>
#include <vector>

#include "io/text.hpp"

namespace tools {

void add_run(CLI::App& app);
void add_try(CLI::App& app);
void add_summary(CLI::App& app);
void add_view(CLI::App& app);
void add_plot(CLI::App& app);
void add_annotate(CLI::App& app);
void add_inspect(CLI::App& app);
void add_simulate(CLI::App& app);
void add_compare(CLI::App& app);
void add_check(CLI::App& app);
void add_merge(CLI::App& app);
void add_emulate(CLI::App& app);
void add_gpus(CLI::App& app);
void add_metrics(CLI::App& app);
void add_schema(CLI::App& app);

// The options that several subcommands share.
struct ImportSettings;
struct Pixel;
struct RunCommand;
struct RunResult;
void add_program_options(CLI::App& run, RunCommand& command);
void add_pixels(CLI::App& app, std::vector<Pixel>& pixels, const char* help);
void add_source_folders(CLI::App& app, std::vector<std::string>& folders);
void add_import_options(CLI::App& app, ImportSettings& import);
void add_launch_options(CLI::App& app, ImportSettings& import);
void add_report_options(CLI::App& app, std::string& saved_trace, std::vector<std::string>& labels,
                        std::uint32_t& threads);

/// Thrown by a subcommand to exit with this status, and with no message.
struct ExitStatus {
  int status;
};

/// Says what was written and what went wrong, and throws the ExitStatus.
[[noreturn]] void finish_run(const RunResult& result);

/// The arguments of a subcommand that only takes reports and an output file.
struct Files {
  std::vector<std::string> reports;
  std::string output;
};

inline void say_written(const std::string& path) {
  std::fprintf(stderr, "wrote %s\n", io::printable(path).c_str());
}

inline void say_error(const std::string& message) {
  std::fprintf(stderr, "%s%s\n", message.rfind("dvrprof: ", 0) == 0 ? "" : "dvrprof: ",
               io::printable(message).c_str());
}

}  // namespace tools
