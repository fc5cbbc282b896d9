#include "tools/launch/run_setup.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <charconv>
#include <filesystem>

#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/session/settings.hpp"
#include "tools/launch/emulate.hpp"
#include "tools/readers/simulate.hpp"
#include "tools/reports/report_file.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;
using namespace dvrprof::detail;
using run::RunChannel;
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

/// The real or emulated GPU's architecture, such as 90.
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

}  // namespace

std::string path_beside(const std::string& path, const std::string& word) {
  fs::path stem = path;
  std::string ending = stem.extension();
  stem.replace_extension();
  if (ending == ".gz") {
    ending.insert(0, stem.extension());
    stem.replace_extension();
  }
  return stem.string() + '.' + word + ending;
}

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
  settings.is_live = command.live_port.has_value();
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
    settings.partial_trace = holds_data(trace) ? path_beside(trace, "partial") : trace;
  }
  return settings;
}

dvrprof::Gpu modelled_gpu(const RunSettings& settings) {
  return settings.gpu.empty() ? find_gpu(default_gpu_name)
                              : gpu_from_json(Json::parse(settings.gpu), "gpu");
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

void answer_program(const RunSettings& settings, const RunChannel& channel) {
  if (channel.has(RunChannel::question) && !channel.has(RunChannel::answer))
    channel.send(RunChannel::answer, architecture_in_use(settings));
}

}  // namespace tools
