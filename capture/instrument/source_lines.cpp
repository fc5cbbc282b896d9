#include "capture/instrument/source_lines.hpp"

#include <filesystem>

#include "capture/kernel_name.hpp"

namespace instrument {
namespace {

bool holds_wrappers(const std::filesystem::path& file) {
  std::error_code absent;
  std::filesystem::path folder = file.parent_path();
  if (folder.filename() == "crt" || folder.filename() == "record" || folder.filename() == "cuda")
    folder = folder.parent_path();
  if (folder.filename() == "record") folder = folder.parent_path();
  const bool is_ours = exists(folder / "hooks.hpp", absent) && folder.filename() == "dvrprof";
  return (is_ours && file.filename() != "scheduler.hpp") ||
         exists(folder / "cuda_runtime_api.h", absent);
}

}  // namespace

SourceLines::SourceLines(const ptx::Module& module) {
  for (const auto& [number, path] : module.files)
    files_[number] = {std::filesystem::path(path).lexically_normal(), holds_wrappers(path)};
}

dvrprof::detail::SourceSite SourceLines::site(const ptx::FunctionText& text,
                                              const ptx::ParsedFunction& function,
                                              u32 location) const {
  // The compiler gives line 0 to what it has merged or moved. The line before is the best guess.
  while (location > 1 && function.locations[location].source.line == 0) --location;
  std::vector<dvrprof::SourceLocation> lines;
  for (; location != 0; location = function.locations[location].caller) {
    const auto& [source, caller] = function.locations[location];
    const auto file = files_.find(source.file);
    if (file != files_.end() && !(file->second.is_wrapper && caller != 0))
      lines.push_back({file->second.path, source.line});
  }
  if (lines.empty()) return {run::short_name(ptx::demangle(text.name)), 0, ""};
  return {lines[0].file, lines[0].line, "", Kind::load, {lines.begin() + 1, lines.end()}};
}

}  // namespace instrument
