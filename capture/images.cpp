#include "capture/images.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "capture/instrument/emulator_dialect.hpp"
#include "capture/kernel_name.hpp"
#include "dvrprof/model/gpu_json.hpp"
#include "ptx/elf.hpp"

namespace run {
namespace {

/// The loader has no name for the program itself.
std::string path_of(const char* loaded_name) {
  std::error_code ignored;
  return std::filesystem::canonical(*loaded_name == 0 ? "/proc/self/exe" : loaded_name, ignored);
}

u32 architecture_of(const RunSettings& settings) {
  if (!settings.emulated) return settings.architecture;
  return ptx::architecture_of(gpu_from_json(Json::parse(settings.gpu), "gpu").compute_capability);
}

/// None if the program has no machine code for this GPU, or that does not tell.
std::map<std::string, ptx::u64> compiled_source_sizes(const ptx::DeviceCode& code) try {
  if (!code.cubin) return {};
  const std::string cubin = code.cubin->contents();
  return ptx::ElfFile(cubin).source_sizes();
} catch (const ptx::Error&) {
  return {};
}

/// Returns the files that are loaded now, and all that were at an earlier call.
std::set<std::string> note_loaded_files() {
  std::set<std::string> now;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, size_t /*bytes*/, void* found) {
        static_cast<std::set<std::string>*>(found)->insert(path_of(loaded->dlpi_name));
        return 0;
      },
      &now);
  static auto& mutex = *new std::mutex;
  static auto& ever = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  ever.merge(now);
  return ever;
}

}  // namespace

std::string Kernel::title() const {
  constexpr size_t longest = 48;
  std::string name = short_name(ptx::demangle(mangled));
  if (name.starts_with("void ")) name.erase(0, std::strlen("void "));
  const std::string_view unnamed = "(anonymous namespace)::";
  if (const size_t at = name.find(unnamed); at != std::string::npos) name.erase(at, unnamed.size());
  if (name.size() > longest && name.find('<') != std::string::npos)
    name = name.substr(0, name.find('<')) + "<...>";
  return name.size() > longest ? name.substr(name.rfind(':', name.find('<')) + 1) : name;
}

std::string file_holding(const void* address) {
  Dl_info info{};
  link_map* loaded = nullptr;
  return dladdr1(address, &info, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP) == 0
             ? ""
             : path_of(loaded->l_name);
}

bool is_changed_since(const std::string& source, const std::string& built) {
  std::error_code absent;  // which gives the earliest time
  return std::filesystem::last_write_time(source, absent) >
         std::filesystem::last_write_time(built, absent);
}

Images::Images(const RunSettings& settings)
    : settings_(settings), architecture_(architecture_of(settings)) {}

Image& Images::add(const void* wrapper) {
  const std::string file = file_holding(wrapper);
  const std::lock_guard lock(mutex_);
  Image& image = images_.emplace_back(Image{wrapper, file});
  if (settings_.instrumented) instrument(image);
  return image;
}

void Images::instrument(Image& image) try {
  const ptx::DeviceCode code = ptx::read_device_code(image.wrapper, architecture_);
  if (code.units.empty())
    throw ptx::Error("it has no PTX; build it with dvrprof-nvcc, and without -dlto");
  if (!code.is_whole && !settings_.emulated)
    throw ptx::Error("a part of it has no PTX for this GPU; build all of it with dvrprof-nvcc");
  const auto has_kernels = [](const ptx::Unit& unit) {
    return unit.ptx.find(".entry") != std::string::npos;
  };
  if (std::none_of(code.units.begin(), code.units.end(), has_kernels)) return;
  Image::Substitute& made =
      image.substitute.emplace(Image::Substitute{instrument::instrument_for_ring(
          code, architecture_, [this](const std::string& name) { return is_wanted(name); },
          table_)});
  image.kernels = made.code.kernels;
  review(image, code);
  for (const std::string& fatbin : made.code.fat_binaries) made.units.push_back(fatbin.data());
  made.wrapper = *static_cast<const ptx::FatbinWrapper*>(image.wrapper);
  made.wrapper.fatbin = std::exchange(made.units.back(), nullptr);
  if (code.linked) made.wrapper.units = made.units.data();
} catch (const std::exception& error) {
  image.failure = error.what();
}

std::map<std::string, u32> Images::rewrite(const void* wrapper, ptx::DeviceCode& code) {
  const std::lock_guard lock(mutex_);
  const auto image = std::find_if(images_.rbegin(), images_.rend(),
                                  [&](const Image& known) { return known.wrapper == wrapper; });
  std::map<std::string, u32> registers;
  if (image == images_.rend()) return registers;
  try {
    image->kernels =
        instrument::add_probes(code,
                               {instrument::EmulatorDialect(),
                                [this](const std::string& name) { return is_wanted(name); }},
                               table_);
  } catch (const std::exception& error) {
    image->failure = error.what();
  }
  review(*image, code);
  for (const auto& [name, facts] : image->kernels) {
    if (facts.registers != 0) registers[name] = facts.registers;
  }
  return registers;
}

/// Gives the image's kernels their warnings.
void Images::review(Image& image, const ptx::DeviceCode& code) const {
  const auto sizes = compiled_source_sizes(code);
  for (auto& [name, facts] : image.kernels) {
    if (code.is_for_other_gpu) {
      facts.warnings.insert("the modelled GPU could not run this build, so its code for sm_" +
                            std::to_string(code.architecture) +
                            " stands in; to profile what that GPU would run, build with -arch=sm_" +
                            std::to_string(architecture_));
    }
    // A program that was linked or copied since is newer than the edit, but knows the old size.
    const std::string& source = facts.declaration.file;
    std::error_code absent;
    const u64 size = std::filesystem::file_size(source, absent);
    facts.is_source_changed = facts.declaration.line != 0 && !absent &&
                              (is_changed_since(source, image.file) ||
                               (sizes.contains(source) && sizes.at(source) != size));
    if (facts.is_source_changed) {
      facts.warnings.insert(source +
                            " has changed since the program was built, so no buffer is named from "
                            "it, and its lines may have moved; build the program again");
    }
  }
}

Image* Images::with_handle(void** handle) {
  const auto image = std::find_if(images_.rbegin(), images_.rend(),
                                  [&](const Image& known) { return known.handle == handle; });
  return image == images_.rend() ? nullptr : &*image;
}

void Images::remove(void** handle) {
  const std::lock_guard lock(mutex_);
  Image* const image = with_handle(handle);
  if (image == nullptr) return;
  image->handle = nullptr;
  std::erase_if(kernels_, [&](const auto& entry) { return entry.second.image == image; });
}

void Images::add_kernel(void** handle, const void* stub, const char* mangled) {
  const std::lock_guard lock(mutex_);
  if (Image* const image = with_handle(handle))
    kernels_.emplace(stub, Kernel{image, stub, mangled});
}

void Images::add_variable(void** handle, Variable variable) {
  const std::lock_guard lock(mutex_);
  if (Image* const image = with_handle(handle))
    image->unseen_variables.push_back(std::move(variable));
}

void Images::add_alias(const void* alias, const void* stub) {
  const std::lock_guard lock(mutex_);
  if (const auto known = kernels_.find(stub); known != kernels_.end())
    kernels_.insert_or_assign(alias, Kernel(known->second));
}

std::optional<Kernel> Images::find(const void* stub_or_alias) {
  const std::lock_guard lock(mutex_);
  const auto known = kernels_.find(stub_or_alias);
  return known == kernels_.end() ? std::nullopt : std::optional(known->second);
}

std::vector<Image*> Images::registered() {
  const std::lock_guard lock(mutex_);
  std::vector<Image*> live;
  for (Image& image : images_) {
    if (image.handle != nullptr) live.push_back(&image);
  }
  return live;
}

std::vector<Variable> Images::take_unseen_variables(Image& image) {
  const std::lock_guard lock(mutex_);
  std::vector<Variable> variables = std::exchange(image.unseen_variables, {});
  if (variables.empty()) return variables;
  // A program also registers those of units that are left out.
  const std::vector<ptx::Unit> units = ptx::read_device_code(image.wrapper, architecture_).units;
  std::erase_if(variables, [&](const Variable& variable) {
    return std::none_of(units.begin(), units.end(), [&](const ptx::Unit& unit) {
      return unit.ptx.find(variable.mangled) != std::string::npos;
    });
  });
  return variables;
}

Code Images::code() {
  const std::lock_guard lock(mutex_);
  return table_.code();
}

bool Images::is_wanted(const std::string& mangled) const {
  const std::string name = ptx::demangle(mangled);
  // Each file with hooks has this kernel, which only the library's own frames use.
  return name.find(settings_.kernel) != std::string::npos &&
         !name.starts_with("dvrprof::detail::on_cuda::mark_pass(");
}

void Images::note_closed_libraries(Remarks& remarks) {
  std::set<std::string> files = note_loaded_files();
  files.erase(file_holding(reinterpret_cast<const void*>(&file_holding)));
  const std::lock_guard lock(mutex_);
  for (const Image& image : images_) files.erase(image.file);
  for (const std::string& file : files) {
    if (!ptx::may_have_kernels(file)) continue;
    remarks.note_missing_work(
        std::filesystem::path(file).filename().string() +
        " has a CUDA runtime of its own, so any kernels that it launched are not in this report");
  }
}

}  // namespace run

// A library may launch its kernels and be gone before the report is made.
extern "C" int dlclose(void* library) noexcept {
  static const auto next = reinterpret_cast<decltype(&dlclose)>(dlsym(RTLD_NEXT, "dlclose"));
  run::note_loaded_files();
  return next(library);
}
