// Takes what a run has left in its channel, and saves it without harming an earlier run's files.
#pragma once

#include "dvrprof/report.hpp"
#include "tools/launch/run_setup.hpp"

namespace tools {

/// What a run has left in its channel.
struct Recorded {
  dvrprof::Report report;
  run::RunOutcome outcome;
  std::string trace{};                       ///< The saved trace's path, or empty.
  std::vector<std::string> late_warnings{};  ///< Missing work that only this process knows of.
};

/// `status` is the program's exit status, or 0 if it is running.
Recorded collect(const run::RunSettings& settings, const run::RunChannel& channel, int status);

/// Saves the report, or a failed run's partial one. It calls show_summary() first, since the maps
/// can take long to write.
RunResult deliver(const RunCommand& command, const run::RunSettings& settings, Recorded recorded,
                  const std::set<std::string>& omissions,
                  const std::function<void(const std::string&)>& show_summary);

/// Marks the report as incomplete, if there is any such sentence.
void add_missing_work(const std::vector<std::string>& sentences, dvrprof::Report& report);

/// The first few distinct lines of the file.
std::set<std::string> read_lines(const run::RunChannel& channel, run::RunChannel::File file);

std::string why_nothing_was_recorded(const RunCommand& command, const run::RunChannel& channel);
std::string why_counts_are_missing(const run::RunChannel& channel, int status);

}  // namespace tools
