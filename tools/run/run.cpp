#include "tools/run/run.hpp"

#include <dlfcn.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/session/settings.hpp"
#include "tools/emulator/emulate.hpp"
#include "tools/emulator/exit_status.hpp"
#include "tools/import/pixel_layout.hpp"
#include "tools/import/simulate.hpp"
#include "tools/import/stored_frame.hpp"
#include "tools/reports/report_file.hpp"
#include "tools/run/child.hpp"
#include "tools/run/settings.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;
using namespace dvrprof::detail;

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

void parse_launches(const std::string& text, RunSettings& settings) {
  const char* const end = text.data() + text.size();
  settings.first_launch = 0;
  const char* rest = std::from_chars(text.data(), end, settings.first_launch).ptr;
  settings.last_launch = *rest == '-' ? 0 : settings.first_launch;
  if (*rest == '-') rest = std::from_chars(rest + 1, end, settings.last_launch).ptr;
  if (rest != end || settings.first_launch == 0 || settings.last_launch < settings.first_launch)
    throw std::runtime_error("--launches must be like 3 or 3-5, and they count from 1; not " +
                             text);
}

/// A buffer's name may hold a colon too.
void parse_image(const std::string& text, RunSettings& settings) {
  settings.image = text;
  const std::size_t colon = text.rfind(':');
  for (const ImageFormat& format : image_formats) {
    if (colon == std::string::npos || text.substr(colon + 1) != format.name) continue;
    settings.image = text.substr(0, colon);
    settings.image_format = format.name;
  }
}

class RunFolder {
 public:
  RunFolder() : path_(fs::absolute(fs::temp_directory_path()) / "dvrprof-run-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr)
      throw std::runtime_error("cannot create " + path_ + "; point TMPDIR at a folder with room");
  }
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string file(const char* name) const { return path_ + '/' + name; }
  bool has(const char* name) const { return fs::exists(file(name)); }
  std::string read(const char* name) const {
    std::ostringstream text;
    text << std::ifstream(file(name)).rdbuf();
    return text.str();
  }
  /// The first few that differ.
  std::set<std::string> lines(const char* name) const {
    constexpr std::size_t most = 20;
    std::set<std::string> found;
    std::ifstream text(file(name));
    for (std::string line; found.size() < most && std::getline(text, line);) found.insert(line);
    return found;
  }

 private:
  std::string path_;
};

/// Refuses what can be refused before the wait.
RunSettings settle(const RunCommand& command) {
  check_output(command.output, command.program);
  if (!command.saved_trace.empty()) {
    check_output(command.saved_trace, command.program);
    check_output(command.saved_trace, {command.output});
  }
  RunSettings settings;
  const u32 architecture = command.capture == "emulator" ? 0 : gpu_architecture();
  settings.emulated = architecture == 0;
  settings.instrumented = !settings.emulated || command.capture == "instrumented";
  if (!settings.emulated) settings.architecture = architecture;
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
  parse_image(command.image, settings);
  settings.labels = parse_labels(command.labels);
  settings.threads = command.threads;
  if (!command.saved_trace.empty()) settings.saved_trace = fs::absolute(command.saved_trace);
  return settings;
}

dvrprof::Gpu modelled_gpu(const RunSettings& settings) {
  return settings.gpu.empty() ? find_gpu(default_gpu_name)
                              : gpu_from_json(Json::parse(settings.gpu), "gpu");
}

void prepare_environment(const RunSettings& settings, const RunFolder& folder) {
  if (settings.emulated) {
    // As many SMs as the model has, since some programs size their grids by that.
    use_emulator({{"SMS", std::to_string(modelled_gpu(settings).sms)},
                  {"LATENCY", "0"},
                  {"THREADS", std::to_string(thread_count(settings.threads))}});
    ::setenv("DVRPROF_EMULATOR_WATCHDOG", "300",
             0);  // thousands of warps may do only arithmetic for long
  }
  preload("run");
  ::setenv("DVRPROF_RUN", folder.path().c_str(), 1);
  const std::vector<std::uint8_t> bytes = nlohmann::json::to_cbor(settings);
  OutputFile file(folder.file(run_file::settings));
  file.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  file.commit();
}

std::string why_nothing_was_recorded(const RunCommand& command, const RunFolder& folder) {
  const std::set<std::string> kernels = folder.lines(run_file::kernels);
  if (kernels.empty()) {
    return command.program[0] +
           " launched no kernel through the shared CUDA runtime. If it has the static one, which "
           "is nvcc's default, build it with dvrprof-nvcc or with -cudart shared";
  }
  std::string names;
  for (const std::string& name : kernels) names += (names.empty() ? "" : ", ") + name;
  return "--kernel and --launches picked none of the launches; the kernels were " + names;
}

std::string why_counts_are_missing(const RunFolder& folder, int status) {
  if (folder.has(run_file::failure)) return folder.read(run_file::failure);
  return "the program ended with status " + std::to_string(status) +
         (folder.has(run_file::claim) ? ", and its trace was lost"
                                      : " before any launch was recorded");
}

/// For a program that ended before the library could write anything.
dvrprof::Report report_with_no_counts(const RunSettings& settings, const std::string& why) {
  StoredFrame frame;
  frame.backend = settings.instrumented ? "instrumented" : "emulator";
  frame.gpu = modelled_gpu(settings);
  frame.options.labels = settings.labels;
  frame.trace.interrupted = true;
  frame.trace.warnings = {why};
  return frame.replay();
}

}  // namespace

RunResult run(const RunCommand& command) {
  RunSettings settings = settle(command);
  const RunFolder folder;
  // The library writes only plain JSON, and has other files open than this process.
  const bool is_direct = fs::path(command.output).extension() == ".json";
  settings.report = is_direct ? fs::absolute(command.output).string() : folder.file("report.json");
  prepare_environment(settings, folder);

  const int status = run_child(command.program);
  const std::set<std::string> omissions = folder.lines(run_file::omissions);
  const bool has_report = folder.has(run_file::summary);
  if (has_report && is_direct && omissions.empty()) return {status, folder.read(run_file::summary)};
  if (!folder.has(run_file::claim) && omissions.empty()) {
    if (status == 0) throw std::runtime_error(why_nothing_was_recorded(command, folder));
    if (status == emulator::exit_unsupported && settings.emulated)
      return {status, ""};  // it has said why
  }
  dvrprof::Report report =
      has_report ? load_report(settings.report)
                 : report_with_no_counts(settings, why_counts_are_missing(folder, status));
  report.warnings.insert(report.warnings.end(), omissions.begin(), omissions.end());
  report.complete &= omissions.empty();
  save_report(report, command.output);
  return {status == 0 && !has_report ? 2 : status, report.summary()};
}

}  // namespace tools
