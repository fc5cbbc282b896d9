#include "tools/launch/run.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <glob.h>

#include <atomic>
#include <charconv>
#include <filesystem>
#include <set>
#include <sstream>

#include "capture/channel.hpp"
#include "capture/pixel_layout.hpp"
#include "capture/settings.hpp"
#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/session/analyse.hpp"
#include "dvrprof/session/settings.hpp"
#include "emulator/exit_status.hpp"
#include "tools/launch/child.hpp"
#include "tools/launch/emulate.hpp"
#include "tools/launch/progress_lines.hpp"
#include "tools/launch/try_results.hpp"
#include "tools/readers/open_trace.hpp"
#include "tools/readers/simulate.hpp"
#include "tools/reports/report_file.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;
using namespace dvrprof::detail;
using run::RunChannel;
using run::RunOutcome;
using run::RunSettings;

/// The first GPU's architecture, such as 90, or 0 if there is none. The driver is asked, since this
/// command must also work where there is no CUDA runtime.
u32 gpu_architecture() {
  void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return 0;
  const auto start = reinterpret_cast<int (*)(unsigned)>(::dlsym(driver, "cuInit"));
  const auto ask =
      reinterpret_cast<int (*)(int*, int, int)>(::dlsym(driver, "cuDeviceGetAttribute"));
  constexpr int major_attribute = 75, minor_attribute = 76;
  int major = 0, minor = 0;
  const bool found = start != nullptr && ask != nullptr && start(0) == 0 &&
                     ask(&major, major_attribute, 0) == 0 && ask(&minor, minor_attribute, 0) == 0;
  return found ? static_cast<u32>(10 * major + minor) : 0;
}

/// Whether a GPU is usable. Starting the driver takes a tenth of a second, so it is asked only if
/// the device files and CUDA_VISIBLE_DEVICES leave a doubt.
bool has_gpu() {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool shows_first = visible == nullptr || *visible == '0';
  glob_t devices{};
  const bool has_device = ::glob("/dev/nvidia[0-9]*", 0, nullptr, &devices) == 0 &&
                          ::access(devices.gl_pathv[0], R_OK | W_OK) == 0;
  ::globfree(&devices);
  return (shows_first && has_device && ::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) ||
         gpu_architecture() != 0;
}

void parse_launches(const std::string& text, RunSettings& settings) {
  if (text == "all") {
    settings.first_launch = 1;
    return;
  }
  const char* const end = text.data() + text.size();
  const char* rest = std::from_chars(text.data(), end, settings.first_launch).ptr;
  settings.last_launch = *rest == '-' ? 0 : settings.first_launch;
  if (*rest == '-') rest = std::from_chars(rest + 1, end, settings.last_launch).ptr;
  if (rest != end || settings.first_launch == 0 || settings.last_launch < settings.first_launch)
    throw std::runtime_error(
        "--launches must be all, or like 3 or 3-5, and they count from 1; not " + text);
}

/// Parses BUFFER[:FORMAT]. A name may hold colons, so only a known format is split off its end.
void parse_image(const std::string& text, RunSettings& settings) {
  settings.image = text;
  const std::size_t colon = text.rfind(':');
  for (const run::ImageFormat& format : run::image_formats) {
    if (colon == std::string::npos || text.substr(colon + 1) != format.name) continue;
    settings.image = text.substr(0, colon);
    settings.image_format = format.name;
  }
}

/// The first few distinct lines of the file.
std::set<std::string> read_lines(const RunChannel& channel, RunChannel::File file) {
  constexpr std::size_t most = 20;
  std::set<std::string> found;
  std::istringstream text(channel.read(file));
  for (std::string line; found.size() < most && std::getline(text, line);) found.insert(line);
  return found;
}

/// Where a failed run's output goes so as to leave `path` alone: frame.partial.json for frame.json.
std::string partial_path(const std::string& path) {
  fs::path stem = path;
  std::string ending = stem.extension();
  stem.replace_extension();
  if (ending == ".gz") {
    ending.insert(0, stem.extension());
    stem.replace_extension();
  }
  return stem.string() + ".partial" + ending;
}

/// Turns the command line into settings. Throws for bad options before the program is started.
RunSettings settle(const RunCommand& command) {
  if (!command.tries || !command.output.empty()) check_output(command.output, command.program);
  if (!command.saved_trace.empty()) {
    check_output(command.saved_trace, command.program);
    check_output(command.saved_trace, {command.output});
  }
  RunSettings settings;
  settings.emulated = command.capture == "emulator" || !has_gpu();
  settings.instrumented = !settings.emulated || command.capture == "instrumented";
  // The emulator's clocks follow the CPU's. Only the tests take them for a GPU's.
  settings.has_clocks = !settings.emulated ||
                        (settings.instrumented && std::getenv("DVRPROF_TEST_CLOCKS") != nullptr);
  settings.has_clocks &= command.times;
  settings.counts =
      command.counts && (!settings.emulated || std::getenv("DVRPROF_TEST_CUPTI") != nullptr);
  settings.tries = command.tries;
  if (settings.tries && !settings.has_clocks) settings.instrumented = false;
  std::string gpu = command.gpu.empty() ? settle_options({}).gpu : command.gpu;
  if (gpu.empty() && settings.emulated) gpu = default_gpu_name;
  if (!gpu.empty()) settings.gpu = json_text(gpu_to_json(find_gpu(gpu)));

  const ImportSettings& import = command.import;
  const PixelLayout trial(import, {1, 1, 1}, {1, 1, 1}, 0);
  if (import.size) check_frame_size(import.size->width, import.size->height);
  settings.pixels = import.pixels;
  settings.size = import.size.value_or(Extent{});
  settings.tile = import.tile.value_or(Extent{});
  settings.kernel = import.kernel;
  if (!command.launches.empty()) parse_launches(command.launches, settings);
  settings.frame = command.frame;
  settings.sample_period = command.sample;
  parse_image(command.image, settings);
  settings.labels = parse_labels(command.labels);
  settings.threads = command.threads;
  if (!command.saved_trace.empty()) {
    const std::string& trace = settings.saved_trace = fs::absolute(command.saved_trace);
    settings.partial_trace = holds_data(trace) ? partial_path(trace) : trace;
  }
  return settings;
}

dvrprof::Gpu modelled_gpu(const RunSettings& settings) {
  return settings.gpu.empty() ? find_gpu(default_gpu_name)
                              : gpu_from_json(Json::parse(settings.gpu), "gpu");
}

/// The real or emulated GPU's architecture, such as 90. The profiled program asks for it through
/// the channel if it needs it before starting CUDA.
u32 architecture_in_use(const RunSettings& settings) {
  if (!settings.emulated) return gpu_architecture();
  const std::string capability = modelled_gpu(settings).compute_capability;  // such as 8.6
  return static_cast<u32>(10 * std::stoi(capability) + (capability.back() - '0'));
}

/// Small toolkits lack nvdisasm. scripts/test then installs one beside the folder of this program.
void add_own_disassembler_to_path() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "nvdisasm/bin";
  const char* const path = std::getenv("PATH");
  if (std::error_code absent; path != nullptr && exists(folder / "nvdisasm", absent))
    ::setenv("PATH", (path + (':' + folder.string())).c_str(), 1);
}

void prepare_environment(const RunSettings& settings, const RunChannel& channel) {
  add_own_disassembler_to_path();
  if (settings.emulated) {
    // Emulate as many SMs as the modelled GPU has, since some programs size their grids by them.
    use_emulator({{"SMS", std::to_string(modelled_gpu(settings).sms)},
                  {"GPU", json_text(gpu_to_json(modelled_gpu(settings)))},
                  {"LATENCY", "0"},
                  {"THREADS", std::to_string(thread_count(settings.threads))}});
    ::setenv("DVRPROF_EMULATOR_WATCHDOG", "300",
             0);  // seconds; thousands of warps may compute for long with no visible progress
  }
  // The tests put the hooks of a GPU's driver in front of the emulator's.
  const bool hooks_driver =
      settings.instrumented && std::getenv("DVRPROF_TEST_DRIVER_HOOKS") != nullptr;
  preload("run", !settings.emulated ? "-gpu" : hooks_driver ? "-driver" : "");
  ::setenv("CUPY_CACHE_IN_MEMORY", "1", 0);  // CuPy's cache on disk holds cubins with no PTX
  ::setenv(RunChannel::variable, channel.address().c_str(), 1);
  channel.send(RunChannel::settings, settings);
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
  const dvrprof::Report old = load_report(path, WantedMaps::frame_only);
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

/// What a run has left in its channel.
struct Recorded {
  dvrprof::Report report;
  RunOutcome outcome;
  std::string trace{};                       ///< The saved trace's path, or empty.
  std::vector<std::string> late_warnings{};  ///< Missing work that only this process knows of.
};

/// Saves the report, or a failed run's partial one. It calls show_summary() first, since the maps
/// can take long to write.
RunResult deliver(const RunCommand& command, const RunSettings& settings, Recorded recorded,
                  const std::set<std::string>& omissions,
                  const std::function<void(const std::string&)>& show_summary) {
  auto& [report, outcome, trace, late_warnings] = recorded;
  const bool is_empty = !has_counts(report);
  late_warnings.insert(late_warnings.end(), omissions.begin(), omissions.end());
  report.warnings.insert(report.warnings.end(), late_warnings.begin(), late_warnings.end());
  report.complete &= late_warnings.empty() && !is_empty;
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
    result.written = is_empty ? "" : partial_path(command.output);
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

/// Reads the run's report from the channel. `status` is the program's exit status, or 0 if running.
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

/// Runs the program, and returns its status. It may go on for hours after its frame, so deliver()
/// is called half a second after that. A program that is about to end has its last output first.
int run_watched(const RunCommand& command, const RunSettings& settings, const RunChannel& channel,
                const std::function<void()>& deliver) {
  constexpr int polls_before_saving = 25;
  int polls_since_outcome = 0;
  const auto poll = [&] {
    if (channel.has(RunChannel::question) && !channel.has(RunChannel::answer))
      channel.send(RunChannel::answer, architecture_in_use(settings));
    if (polls_since_outcome == polls_before_saving || !channel.has(RunChannel::outcome)) return;
    ++polls_since_outcome;
    if (polls_since_outcome == polls_before_saving &&
        !channel.receive<RunOutcome>(RunChannel::outcome).was_reset)
      deliver();
  };
  // Behind a wrapper script, the process that records is not the child, and may outlive it.
  return run_child(command.program, poll, [&] {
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

RunResult run_program(const RunCommand& command) {
  const RunSettings settings = settle(command);
  const RunChannel channel = RunChannel::create();
  prepare_environment(settings, channel);

  // Progress lines show the recording library's activity until `own_activity` is set.
  std::atomic<const char*> own_activity = nullptr;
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
  const int status = run_watched(command, settings, channel, [&] { deliver_now(0); });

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
