#include "tools/launch/run.hpp"

#include <fmt/ranges.h>

#include <atomic>

#include "emulator/exit_status.hpp"
#include "tools/launch/child.hpp"
#include "tools/launch/delivery.hpp"
#include "tools/launch/progress_lines.hpp"
#include "tools/launch/try_results.hpp"
#include "tools/reports/report_file.hpp"

namespace tools {
namespace {

using namespace dvrprof::detail;
using run::RunChannel;
using run::RunOutcome;
using run::RunSettings;

/// Runs the program, and returns its status. It may go on for hours after its frame, so deliver()
/// is called half a second after that. A program that is about to end has its last output first.
int run_watched(const RunCommand& command, const RunSettings& settings, const RunChannel& channel,
                const std::function<void()>& deliver) {
  constexpr int polls_before_saving = 25;
  int polls_since_outcome = 0;
  const auto poll = [&] {
    answer_program(settings, channel);
    if (polls_since_outcome == polls_before_saving || !channel.has(RunChannel::outcome)) return;
    ++polls_since_outcome;
    if (polls_since_outcome == polls_before_saving &&
        !channel.receive<RunOutcome>(RunChannel::outcome).was_reset)
      deliver();
  };
  // Behind a wrapper script, the process that records is not the child, and may outlive it.
  return run_child(command.program, std::chrono::milliseconds(20), poll, [&] {
    return Grandchild{std::atoi(channel.read(RunChannel::claims).c_str()),
                      !channel.has(RunChannel::outcome)};
  });
}

}  // namespace

RunResult try_program(const RunCommand& command) {
  const RunSettings settings = settle(command);
  const RunChannel channel = RunChannel::create();
  prepare_environment(settings, channel);
  const ProgressLines progress([&] { return channel.current_activity(); });

  std::optional<RunResult> result;
  const auto deliver_now = [&] {
    auto outcome = channel.receive<RunOutcome>(RunChannel::outcome);
    outcome.tried.notes.merge(read_lines(channel, RunChannel::omissions));
    std::fputs(describe_tries(outcome.tried, settings).c_str(), stderr);
    result.emplace();
    if (outcome.is_cut_short || outcome.tried.seconds == 0) {
      result->problems.emplace_back(outcome.is_cut_short
                                        ? "the program failed before its frame's end"
                                        : "no launch could be timed");
    } else if (!command.output.empty()) {
      OutputFile file(result->written = command.output);
      file.write(tries_as_json(outcome.tried, settings));
      file.commit();
    }
  };
  const int status = run_watched(command, settings, channel, deliver_now);
  if (!result && channel.has(RunChannel::outcome)) deliver_now();
  if (!result) {
    const std::set<std::string> omissions = read_lines(channel, RunChannel::omissions);
    result = {0, "", {omissions.begin(), omissions.end()}};
    if (omissions.empty())
      result->problems = {status == 0 && !channel.has(RunChannel::failure)
                              ? why_nothing_was_recorded(command, channel)
                              : why_counts_are_missing(channel, status)};
  }
  result->status = status != 0 ? status : result->problems.empty() ? 0 : 2;
  return *result;
}

RunResult run_program(const RunCommand& command, Watch watch) {
  const RunSettings settings = settle(command);
  const RunChannel channel = RunChannel::create();
  prepare_environment(settings, channel);

  // Progress lines show the recording library's activity until `own_activity` is set.
  std::atomic<const char*> own_activity = watch != nullptr ? "" : nullptr;
  const std::string emulating = settings.emulated ? "emulating " + command.program[0] : "",
                    writing = "writing " + command.output;
  const ProgressLines progress([&]() -> std::string {
    if (const char* const own = own_activity) return own;
    const std::string activity = channel.current_activity();
    return activity.empty() ? emulating : activity;
  });

  RunResult result;
  std::string shown_summary;
  std::optional<std::set<std::string>> delivered_omissions;
  const auto deliver_now = [&](int status) {
    own_activity = "summarising the frame";
    delivered_omissions = read_lines(channel, RunChannel::omissions);
    result = deliver(command, settings, collect(settings, channel, status), *delivered_omissions,
                     [&](const std::string& summary) {
                       if (summary != shown_summary) std::fputs(summary.c_str(), stderr);
                       shown_summary = summary;
                       own_activity = writing.c_str();
                     });
    own_activity = "";
  };
  const int status = watch != nullptr
                         ? watch(command, settings, channel)
                         : run_watched(command, settings, channel, [&] { deliver_now(0); });

  if (!channel.has(RunChannel::claims) && !channel.has(RunChannel::failure) &&
      !channel.has(RunChannel::omissions)) {
    if (status == 0) throw std::runtime_error(why_nothing_was_recorded(command, channel));
    if (status == emulator::exit_unsupported && settings.emulated)
      return {status, "", {}};  // the emulator has printed the reason
  }
  // Deliver now if no report is written yet, or more work turned out to be missing. This also
  // retries a write that failed on a full disk, which has room again without the spill file.
  if (result.written.empty() || delivered_omissions != read_lines(channel, RunChannel::omissions))
    deliver_now(status);
  if (const std::set<std::string> later = read_lines(channel, RunChannel::later_kernels);
      !later.empty()) {
    fmt::print(stderr,
               "dvrprof: after that frame the program also launched {}; --kernel picks one\n",
               fmt::join(later, ", "));
  }
  result.status = status != 0 ? status : result.problems.empty() ? 0 : 2;
  return result;
}

}  // namespace tools
