#include "capture/images.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <filesystem>

#include "capture/instrument/emulator_dialect.hpp"
#include "capture/instrument/ring_dialect.hpp"
#include "capture/kernel_name.hpp"
#include "capture/progress.hpp"
#include "ptx/elf.hpp"
#include "ptx/prune.hpp"

namespace run {
namespace {

/// The canonical path of a loaded file. The dynamic loader gives the program itself an empty name.
std::string path_of(const char* loaded_name) {
  std::error_code ignored;
  return std::filesystem::canonical(*loaded_name == 0 ? "/proc/self/exe" : loaded_name, ignored);
}

/// The size in bytes of each source file when it was compiled. Empty if the program has no cubin
/// for this GPU, or the cubin does not record the sizes.
std::map<std::string, ptx::u64> compiled_source_sizes(const ptx::DeviceCode& code) try {
  if (!code.cubin) return {};
  const std::string cubin = code.cubin->contents();
  return ptx::ElfFile(cubin).source_sizes();
} catch (const ptx::Error&) {
  return {};
}

/// Warns if the code is for another GPU, or a kernel's source file has changed since the build.
void add_warnings(const Image& image, std::map<std::string, instrument::KernelFacts>& kernels) {
  const ptx::DeviceCode& code = image.parsed->code;
  for (auto& [name, facts] : kernels) {
    if (code.is_for_other_gpu) {
      facts.warnings.insert("the modelled GPU could not run this build, so its code for sm_" +
                            std::to_string(code.architecture) +
                            " stands in; to profile what that GPU would run, build with -arch=sm_" +
                            std::to_string(image.parsed->architecture));
    }
    // Compare sizes as well as dates: a program that was linked or copied after an edit looks new.
    const std::string& source = facts.declaration.file;
    const auto& sizes = image.parsed->source_sizes;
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

Image::Parsed& parse_image(Image& image, u32 architecture) {
  if (image.parsed) return *image.parsed;
  auto parsed = std::make_unique<Image::Parsed>();
  parsed->architecture = architecture;
  parsed->code = ptx::read_device_code(image.wrapper, architecture);
  if (parsed->code.units.empty())
    throw ptx::Error("it has no PTX; build it with -arch=sm_" + std::to_string(architecture) +
                     " and without -dlto (in CMake: an architecture with no -real; for PyTorch: "
                     "+PTX in TORCH_CUDA_ARCH_LIST)");
  for (ptx::Unit& unit : parsed->code.units) parsed->program.add(std::exchange(unit.ptx, {}));
  parsed->source_sizes = compiled_source_sizes(parsed->code);
  return *(image.parsed = std::move(parsed));
}

/// The image's PTX, pruned to what `kernel` needs. An empty name gives the whole image.
std::shared_ptr<KernelCode> extract_code(const Image::Parsed& image, const std::string& kernel) {
  const auto code = std::make_shared<KernelCode>(image.code);
  code->original.units.clear();
  code->is_whole_image = kernel.empty();
  std::vector<ptx::PrunedModule> modules = ptx::prune(image.program, {kernel});
  for (size_t i = 0; i < modules.size(); ++i) {
    if (kernel.empty()) modules[i] = {image.program.modules()[i].text, false};
    if (modules[i].is_empty) continue;
    code->has_hooks |= modules[i].ptx.find("dvrprof_marker") != std::string::npos;
    code->original.units.push_back({std::move(modules[i].ptx), image.code.units[i].options});
    code->unit_numbers.push_back(i);
  }
  return code;
}

/// Whether the text is the kernel's name, with or without its namespaces and template arguments.
bool is_whole_name(const std::string& text, const std::string& demangled) {
  const std::string name = ' ' + short_name(demangled);
  const std::string plain = name.substr(0, name.find('<'));
  return !text.empty() && (name.ends_with(' ' + text) || name.ends_with("::" + text) ||
                           plain.ends_with(' ' + text) || plain.ends_with("::" + text));
}

}  // namespace

std::unique_ptr<Substitute> make_substitute(instrument::Instrumented code, const Image& image,
                                            bool is_linked) {
  auto made = std::make_unique<Substitute>(Substitute{std::move(code)});
  for (const std::string& fatbin : made->code.fat_binaries) made->units.push_back(fatbin.data());
  made->wrapper = *static_cast<const ptx::FatbinWrapper*>(image.wrapper);
  made->wrapper.fatbin = std::exchange(made->units.back(), nullptr);
  if (is_linked) made->wrapper.units = made->units.data();
  return made;
}

std::string Kernel::title() const {
  constexpr size_t longest = 48;
  std::string name = short_name(ptx::demangle(mangled));
  if (name.starts_with("void ")) name.erase(0, std::strlen("void "));
  if (name.starts_with("__main__::")) name.erase(0, std::strlen("__main__::"));  // as Numba has it
  const std::string_view unnamed = "(anonymous namespace)::";
  if (const size_t at = name.find(unnamed); at != std::string::npos) name.erase(at, unnamed.size());
  if (name.size() > longest && name.find('<') != std::string::npos)
    name = name.substr(0, name.find('<')) + "<...>";
  return name.size() > longest ? name.substr(name.rfind(':', name.find('<')) + 1) : name;
}

LoadedFile file_holding(const void* address) {
  Dl_info info{};
  link_map* loaded = nullptr;
  return dladdr1(address, &info, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP) == 0
             ? LoadedFile{}
             : LoadedFile{path_of(loaded->l_name), loaded->l_addr};
}

bool is_changed_since(const std::string& source, const std::string& built) {
  std::error_code absent;  // a missing file gets the earliest time
  return !built.empty() && std::filesystem::last_write_time(source, absent) >
                               std::filesystem::last_write_time(built, absent);
}

bool is_framework(const std::string& file) {
  const std::string name = std::filesystem::path(file).filename();
  return std::ranges::any_of(
      std::array{"libtorch_", "libc10", "libcublas", "libcudnn", "libcufft", "libcurand",
                 "libcusolver", "libcusparse", "libcutensor", "libnccl", "libnpp", "libnvjpeg",
                 "libnvoptix", "xla_cuda_plugin"},
      [&](const char* prefix) { return name.starts_with(prefix); });
}

bool Kernel::is_of_library() const {
  return image->is_of_framework || mangled.starts_with("_ZN3cub") ||
         mangled.starts_with("_ZN6thrust");
}

// nvcc adds a prefix to the name of a static variable.
Variable Variable::named(const void* shadow, const std::string& mangled, u64 bytes,
                         bool is_constant, bool is_managed) {
  std::string name = mangled;
  if (name.starts_with("__nv_static_") && name.find("__ZN") != std::string::npos)
    name.erase(0, name.find("__ZN") + 1);
  name = ptx::demangle(name);
  if (name.starts_with("_INTERNAL_")) name.erase(0, name.find("::") + 2);
  return {shadow, mangled, name, bytes, is_constant, is_managed};
}

Image& Images::add_unreadable(const std::string& file, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  return images_.emplace_back(
      Image{.wrapper = nullptr, .is_of_framework = false, .file = file, .failure = reason});
}

Image& Images::add(const void* wrapper, const std::string& file,
                   const std::function<u32()>& architecture) {
  const std::lock_guard lock(mutex_);
  Image& image = images_.emplace_back(Image{wrapper, is_framework(file), file});
  if (!settings_.instrumented || image.is_of_framework) return image;
  try {
    // Loading a twin may wait for running kernels, and so deadlock kernels that wait for each
    // other. Programs with such kernels set EAGER loading, so their images are replaced whole.
    const char* const loading = std::getenv("CUDA_MODULE_LOADING");
    bool stays_whole = loading != nullptr && loading == std::string_view("EAGER");
    ptx::for_each_ptx(
        wrapper, [&](const ptx::Unit& unit) { stays_whole |= instrument::must_stay_whole(unit); });
    if (!stays_whole) return image;
    bool has_wanted_kernel = false;
    for (const ptx::Module& unit : parse_image(image, architecture()).program.modules()) {
      for (const auto& [name, function] : unit.functions)
        has_wanted_kernel |= function.is_kernel && is_wanted(std::string(name));
    }
    if (!has_wanted_kernel) return image;
    KernelCode& code = code_of(image, "", image.parsed->architecture);
    add_probes(image, "", code);
    image.replacement = &code;
  } catch (const std::exception& error) {
    image.failure = error.what();
  }
  return image;
}

/// Returns the kernel's code, and extracts it on first use. An empty name gives the whole image.
KernelCode& Images::code_of(Image& image, const std::string& kernel, u32 architecture) {
  if (!image.failure.empty()) throw ptx::Error(image.failure);
  if (image.replacement != nullptr) return *image.replacement;
  std::shared_ptr<KernelCode>& known = image.codes[kernel];
  if (known) return *known;
  const Image::Parsed& parsed = parse_image(image, architecture);
  if (!kernel.empty() && parsed.program.find_function(kernel) == nullptr)
    throw ptx::Error("it has no PTX");
  known = extract_code(parsed, kernel);
  // Use the whole image if the kernel cannot run apart from it. On a GPU, add() has seen to that.
  if (!settings_.instrumented && !kernel.empty() &&
      std::ranges::any_of(known->original.units, instrument::must_stay_whole)) {
    code_of(image, "", architecture);
    known = image.codes[""];
  }
  return *known;
}

void Images::make_plan(const Image& image, const std::string& kernel, KernelCode& code) {
  if (!code.failure.empty()) throw ptx::Error(code.failure);
  if (code.plan) return;
  if (!code.original.is_whole && !settings_.emulated)
    throw ptx::Error("a part of it has no PTX for this GPU; build all of it with dvrprof-nvcc");
  code.plan = std::make_unique<instrument::Plan>(
      code.original,
      instrument::PlanRequest{kernel, code.is_whole_image,
                              [this](const std::string& name) { return is_wanted(name); },
                              settings_.instrumented ? instrument::same_occupancy_limit : nullptr});
  add_warnings(image, code.plan->kernels());
}

void Images::add_probes(const Image& image, const std::string& kernel, KernelCode& code) try {
  if (code.has_probes) return;
  set_activity("assembling " +
               (code.is_whole_image
                    ? "kernels of " + std::filesystem::path(image.file).filename().string()
                    : Kernel{nullptr, nullptr, kernel}.title()));
  make_plan(image, kernel, code);
  if (settings_.instrumented) {
    const auto is_registered = [&](std::string_view name) {
      return image.variables.contains(std::string(name));
    };
    code.substitute =
        make_substitute(instrument::instrument_for_ring(*code.plan, image.parsed->architecture,
                                                        is_registered, table_),
                        image, code.original.linked);
    code.substitute->is_twin = !code.is_whole_image;
  } else {
    code.plan->wait_for_disassembly();
    ptx::DeviceCode probed = code.plan->add_probes(instrument::EmulatorDialect(), table_);
    code.emulated_units.resize(image.parsed->code.units.size());
    for (size_t i = 0; i < probed.units.size(); ++i)
      code.emulated_units[code.unit_numbers[i]] = {std::move(probed.units[i].ptx),
                                                   code.plan->machine_flow(i)};
  }
  code.has_probes = true;
  set_activity("");
} catch (const std::exception& error) {
  set_activity("");
  code.failure = error.what();
  throw ptx::Error(code.failure);
}

KernelCode& Images::prepare(const Kernel& kernel, u32 architecture) {
  const std::lock_guard lock(mutex_);
  KernelCode& code = code_of(*kernel.image, kernel.mangled, architecture);
  add_probes(*kernel.image, kernel.mangled, code);
  if (!code.plan->kernels().contains(kernel.mangled)) throw ptx::Error("it has no PTX");
  return code;
}

const instrument::KernelFacts& Images::facts(const Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  Image& image = *kernel.image;
  KernelCode& code = code_of(image, kernel.mangled, image.parsed->architecture);
  return code.plan->kernels()[kernel.mangled];
}

const PointerUses* Images::pointer_uses(const Kernel& kernel, u32 architecture) try {
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = kernel.image->pointer_uses.try_emplace(kernel.mangled);
  std::optional<PointerUses>& uses = known->second;
  if (is_new && kernel.image->failure.empty() && !kernel.image->is_of_framework) {
    const ptx::Program& program = parse_image(*kernel.image, architecture).program;
    if (const ptx::FunctionText* const text = program.find_function(kernel.mangled))
      uses = find_pointer_uses(*text);
  }
  return uses ? &*uses : nullptr;
} catch (const ptx::Error&) {
  return nullptr;
}

bool Images::has_hooks(const Kernel& kernel, u32 architecture) try {
  const std::lock_guard lock(mutex_);
  return code_of(*kernel.image, kernel.mangled, architecture).has_hooks;
} catch (const ptx::Error&) {
  return false;  // the kernel's launch will report the error
}

bool Images::any_has_heap() {
  const std::lock_guard lock(mutex_);
  const auto has_heap = [](const ptx::Module& unit) {
    return std::ranges::count(unit.items, "malloc", &ptx::Item::name) != 0;
  };
  return std::ranges::any_of(images_, [&](const Image& image) {
    return image.parsed && std::ranges::any_of(image.parsed->program.modules(), has_heap);
  });
}

const std::vector<emulator::ProbedUnit>& Images::with_probes(const void* stub) {
  const std::lock_guard lock(mutex_);
  const Kernel& kernel = kernels_.at(stub);
  return kernel.image->codes.at(kernel.mangled)->emulated_units;
}

u32 Images::bare_registers(const void* stub, u32 architecture) try {
  const std::lock_guard lock(mutex_);
  const auto known = kernels_.find(stub);
  if (known == kernels_.end()) return 0;
  const auto& [image, own_stub, name] = known->second;
  KernelCode& code = code_of(*image, name, architecture);
  if (!code.plan && code.original.cubin && !code.has_hooks) return 0;
  make_plan(*image, name, code);
  return code.plan->kernels()[name].registers;
} catch (const ptx::Error&) {
  return 0;
}

Code Images::probed_code() {
  const std::lock_guard lock(mutex_);
  return table_.code();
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
  if (!settings_.kernel.empty() && is_whole_name(settings_.kernel, ptx::demangle(mangled)))
    has_exact_name_ = true;
}

void Images::add_variable(void** handle, const Variable& variable) {
  const std::lock_guard lock(mutex_);
  if (Image* const image = with_handle(handle))
    image->variables.emplace(variable.mangled, variable);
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

std::vector<Substitute*> Images::substitutes() {
  const std::lock_guard lock(mutex_);
  std::vector<Substitute*> live;
  for (const Image& image : images_) {
    for (const auto& [name, code] : image.codes) {
      if (image.handle != nullptr && code && code->substitute &&
          code->substitute->handle != nullptr)
        live.push_back(code->substitute.get());
    }
  }
  return live;
}

std::vector<Variable> Images::take_variables(Image& image) {
  const std::lock_guard lock(mutex_);
  std::vector<Variable> own;
  if (std::exchange(image.are_variables_taken, true)) return own;
  for (const auto& [mangled, variable] : image.variables) {
    const std::string& name = variable.name;
    const bool is_of_libraries =
        name.starts_with("dvrprof::") || name.starts_with("thrust::") || name.starts_with("cuda::");
    // A program also registers the variables of the device runtime, which is left out.
    if (!is_of_libraries && image.parsed->program.find_variable(mangled) != nullptr)
      own.push_back(variable);
  }
  return own;
}

std::vector<const ptx::Variable*> Images::take_variables_of_ptx(Image& image, u32 architecture) {
  const std::lock_guard lock(mutex_);
  std::vector<const ptx::Variable*> variables;
  if (!image.failure.empty() || std::exchange(image.is_ptx_searched, true)) return variables;
  for (const ptx::Module& unit : parse_image(image, architecture).program.modules()) {
    for (const auto& [name, variable] : unit.variables) {
      if (!variable.external &&
          (variable.space == ptx::Space::global || variable.space == ptx::Space::constant))
        variables.push_back(&variable);
    }
  }
  return variables;
}

bool Images::is_wanted(const std::string& mangled) const {
  const std::string name = ptx::demangle(mangled);
  if (has_exact_name_) return is_whole_name(settings_.kernel, name);
  std::string_view text = settings_.kernel;
  if (text.ends_with('*')) text.remove_suffix(1);
  // Each file with hooks has this kernel, which only the library's own frames use.
  return name.find(text) != std::string::npos &&
         !name.starts_with("dvrprof::detail::on_cuda::mark_pass(");
}

}  // namespace run
