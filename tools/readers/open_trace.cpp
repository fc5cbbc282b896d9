#include "tools/readers/open_trace.hpp"

#include <dvrprof/session/settings.hpp>
#include <dvrprof/trace/file_format.hpp>
#include <filesystem>

#include "io/progress.hpp"
#include "io/words.hpp"
#include "tools/readers/importer.hpp"
#include "tools/readers/tag_list.hpp"

namespace tools {
namespace {

namespace fs = std::filesystem;

/// The file to open in a folder of Accel-Sim traces: its kernelslist, or else its only kernel.
/// Newer tracers write a list for each context. NAME.g (grouped traces) is preferred to NAME.
std::string entry_of(const fs::path& folder) {
  for (const char* name : {"kernelslist.g", "kernelslist"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  std::set<std::string> lists, kernels;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (io::starts_with(name, "kernel") && !fs::exists(folder / (name + ".g")))
      (io::starts_with(name, "kernelslist") ? lists : kernels).insert(name);
  }
  if (lists.size() == 1) return folder / *lists.begin();
  if (lists.empty() && kernels.size() == 1) return folder / *kernels.begin();
  throw std::runtime_error(folder.string() +
                           (lists.empty() ? ": the folder has no kernelslist.g; name one trace file"
                                          : ": the folder has a list for each of several contexts; "
                                            "name one, such as " +
                                                *lists.begin()));
}

}  // namespace

dvrprof::Options replay_options() {
  dvrprof::Options options = dvrprof::detail::settle_options({});
  options.progress = io::ProgressBar();
  return options;
}

bool open_trace(const std::string& path, const ImportSettings& settings, CapturedFrame& frame) {
  std::error_code unknown;
  io::InputFile file(fs::is_directory(path, unknown) ? entry_of(path) : path);
  refuse_zstd(file);
  std::string_view start = file.peek(4096);
  if (start.empty()) throw std::runtime_error(file.path() + ": the file is empty");
  const auto starts_with = [&](std::string_view text) { return io::starts_with(start, text); };
  const auto holds = [&](std::string_view text) {
    return start.find(text) != std::string_view::npos;
  };

  if (starts_with(dvrprof::detail::trace_magic.substr(0, std::min<std::size_t>(start.size(), 8)))) {
    if (settings.pixels != PixelRule::automatic || settings.size || settings.tile ||
        !settings.kernel.empty()) {
      throw std::runtime_error(file.path() +
                               ": this trace names its own pixels and has no kernel "
                               "names; leave out --pixels, --size, --tile and --kernel");
    }
    read_saved_trace(file, frame);
    for (const Tag& tag : settings.tags) set_tag(frame.tags, tag);
    return false;
  }

  start = io::utf8_text(start, file.path());
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  const bool report = starts_with("{") && holds("dvrprof-report");
  Importer importer(settings, frame);
  if (starts_with("-kernel name") || (starts_with("-") && holds("\n-grid dim"))) {
    import_accel_sim_kernel(file, importer);
  } else if (!holds("MEMTRACE: ") &&
             (starts_with("MemcpyHtoD,") || starts_with("kernel-") ||
              fs::path(file.path()).filename().string().rfind("kernelslist", 0) == 0)) {
    import_accel_sim_list(file, importer);
  } else if (report || !import_nvbit(file, importer)) {
    throw std::runtime_error(
        file.path() + (report
                           ? ": this is a report, which holds no trace; save one with DVRPROF_TRACE"
                           : ": not a trace: it does not begin like one of dvrprof or "
                             "Accel-Sim, and has no MEMTRACE line of NVBit's"));
  }
  importer.finish(file.path());
  return true;
}

}  // namespace tools
