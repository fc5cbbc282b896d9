#include "tools/launch/delivery.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <sstream>

#include "dvrprof/session/analyse.hpp"
#include "tools/readers/open_trace.hpp"
#include "tools/reports/report_file.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;
using namespace dvrprof::detail;
using run::RunChannel;
using run::RunOutcome;
using run::RunSettings;

/// An empty, incomplete report, for a program that ended before the recording library wrote one.
dvrprof::Report report_with_no_counts(const RunSettings& settings, const std::string& why) {
  CapturedFrame frame;
  frame.backend = settings.instrumented ? "instrumented" : "emulator";
  frame.gpu = modelled_gpu(settings);
  frame.options.labels = settings.labels;
  frame.trace.interrupted = true;
  frame.trace.warnings = {why};
  return analyse(frame);
}

/// Whether a failed run's report may overwrite `path`. It may not overwrite a complete report, a
/// partial one with more instructions, or a file that cannot be read as a report.
bool may_replace(const dvrprof::Report& partial, const std::string& path) try {
  if (!holds_data(path)) return true;
  if (!has_counts(partial)) return false;
  const dvrprof::Report old = load_report(path, WantedMaps::packed);
  return !has_counts(old) || (!old.complete && old.code && partial.code &&
                              old.code->instructions <= partial.code->instructions);
} catch (const std::runtime_error&) {
  return false;
}

/// Moves the trace from its .partial path to the requested one if the run turned out complete.
/// Returns a message if the trace is not at the requested path, or else an empty string.
std::string settle_trace(const RunSettings& settings, const RunOutcome& outcome) {
  const std::string &wanted = settings.saved_trace, &beside = settings.partial_trace;
  if (!outcome.trace_failure.empty() || beside == wanted) return outcome.trace_failure;
  if (!outcome.is_cut_short && !outcome.was_reset) return "";
  if (!outcome.is_cut_short) {
    std::error_code error;
    fs::permissions(beside, fs::status(wanted, error).permissions(), error);
    fs::rename(beside, fs::weakly_canonical(wanted, error), error);
    if (!error) return "";
  }
  return wanted + " keeps the trace of an earlier run, and this one's is in " + beside;
}

}  // namespace

std::set<std::string> read_lines(const RunChannel& channel, RunChannel::File file) {
  constexpr std::size_t most = 20;
  std::set<std::string> found;
  std::istringstream text(channel.read(file));
  for (std::string line; found.size() < most && std::getline(text, line);) found.insert(line);
  return found;
}

std::string why_nothing_was_recorded(const RunCommand& command, const RunChannel& channel) {
  const std::set<std::string> kernels = read_lines(channel, RunChannel::kernels);
  if (kernels.empty()) {
    return command.program[0] + " launched no kernel of its own";
  }
  return fmt::format("--kernel and {} picked none of the launches; the kernels were {}",
                     command.frame != 0 ? "--frame" : "--launches", fmt::join(kernels, ", "));
}

std::string why_counts_are_missing(const RunChannel& channel, int status) {
  const std::set<std::string> failures = read_lines(channel, RunChannel::failure);
  if (!failures.empty()) return *failures.begin();
  return "the program ended with status " + std::to_string(status) +
         (channel.has(RunChannel::claims) ? ", and its trace was lost"
                                          : " before any launch was recorded");
}

void add_missing_work(const std::vector<std::string>& sentences, dvrprof::Report& report) {
  report.warnings.insert(report.warnings.end(), sentences.begin(), sentences.end());
  report.complete &= sentences.empty();
}

RunResult deliver(const RunCommand& command, const RunSettings& settings, Recorded recorded,
                  const std::set<std::string>& omissions,
                  const std::function<void(const std::string&)>& show_summary) {
  auto& [report, outcome, trace, late_warnings] = recorded;
  const bool is_empty = !has_counts(report);
  late_warnings.insert(late_warnings.end(), omissions.begin(), omissions.end());
  add_missing_work(late_warnings, report);
  report.complete &= !is_empty;
  show_summary(report.summary());
  RunResult result{0, command.output, {}};
  try {
    if (!is_empty && outcome.trace_failure.empty())
      note_missing_work_in_trace(trace, late_warnings);
  } catch (const std::runtime_error& error) {
    result.problems.emplace_back(error.what());
  }
  if (is_empty) {
    result.problems.emplace_back("the run has recorded nothing");
  } else if (std::string problem = settle_trace(settings, outcome); !problem.empty()) {
    result.problems.push_back(std::move(problem));
  }
  if ((is_empty || outcome.is_cut_short) && !may_replace(report, command.output)) {
    result.written = is_empty ? "" : path_beside(command.output, "partial");
    result.problems.push_back("this run failed, so " + command.output +
                              " keeps the report of an earlier one");
  }
  try {
    if (!result.written.empty()) save_report(report, result.written);
  } catch (const std::runtime_error& error) {
    result.written.clear();
    result.problems.emplace_back(error.what());
  }
  return result;
}

Recorded collect(const RunSettings& settings, const RunChannel& channel, int status) {
  if (!channel.has(RunChannel::outcome))
    return {report_with_no_counts(settings, why_counts_are_missing(channel, status)), {}};
  Recorded recorded{load_report(channel.path(RunChannel::report)),
                    channel.receive<RunOutcome>(RunChannel::outcome)};
  RunOutcome& outcome = recorded.outcome;
  recorded.trace =
      outcome.is_cut_short || outcome.was_reset ? settings.partial_trace : settings.saved_trace;
  if (outcome.was_reset && status != 0) {
    outcome.is_cut_short = true;
    recorded.late_warnings.push_back("the program ended with status " + std::to_string(status));
  }
  return recorded;
}

}  // namespace tools
