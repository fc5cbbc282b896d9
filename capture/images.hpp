// The device code that the program registers. An *image* is one fat binary: a translation unit, or
// with -rdc all that were linked. Its PTX is parsed, and a kernel assembled, only when needed.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "capture/basics.hpp"
#include "capture/frames/pointer_uses.hpp"
#include "capture/instrument/link_recorder.hpp"
#include "capture/instrument/probe_settings.hpp"
#include "dvrprof/record/cuda/ring.hpp"
#include "emulator/observer.hpp"

namespace run {

/// A __device__, __constant__ or __managed__ variable.
struct Variable {
  const void* shadow;  ///< Its host address. For a managed one, the address of a pointer to it.
  std::string mangled, name;
  u64 bytes;
  bool is_constant, is_managed;

  /// Gives it its name in the source, such as ns::table.
  static Variable named(const void* shadow, const std::string& mangled, u64 bytes, bool is_constant,
                        bool is_managed);
};

/// Code with probes for a GPU. It is either a *twin*, a copy of one kernel that runs that kernel's
/// recorded launches, or the replacement of a whole fat binary.
struct Substitute {
  instrument::Instrumented code;
  std::vector<const void*> units{};  ///< What `wrapper` points to.
  ptx::FatbinWrapper wrapper{};
  bool is_twin = false;
  void** handle = nullptr;  ///< Null until it is loaded.
  // Host shadows of the recorder's two __constant__ variables: the runtime needs their addresses.
  Ring ring{};
  instrument::ProbeSettings settings{};
  const void* table =
      nullptr;            ///< Likewise for a variant, which has no recorder: see table_symbol.
  bool is_armed = false;  ///< The two constants hold this frame's values on the device.
};

struct Image;

/// `is_linked` is true for code that was built with -rdc.
std::unique_ptr<Substitute> make_substitute(instrument::Instrumented code, const Image& image,
                                            bool is_linked);

/// The part of an image that one kernel needs, or all of an image that must stay whole.
struct KernelCode {
  ptx::DeviceCode original;
  std::vector<size_t> unit_numbers{};  ///< For each unit of `original`, its index in the image.
  bool is_whole_image = false, has_hooks = false, has_probes = false;
  std::unique_ptr<instrument::Plan> plan{};
  std::string failure{};  ///< Why probes could not be added, or empty.
  /// The code with probes: `substitute` for a GPU, or `emulated_units` for the emulator.
  std::unique_ptr<Substitute> substitute{};
  std::vector<emulator::ProbedUnit> emulated_units{};
};

struct Image {
  const void* wrapper;
  bool is_of_framework;                         ///< See is_framework().
  std::string file;                             ///< The program or library that holds it.
  void** handle = nullptr;                      ///< Null unless it is registered.
  std::map<std::string, Variable> variables{};  ///< By mangled name.
  /// Whether Images::take_variables() and take_variables_of_ptx() have returned them.
  bool are_variables_taken = false, is_ptx_searched = false;

  struct Parsed {
    u32 architecture;      ///< Of the GPU for which `code` was picked.
    ptx::DeviceCode code;  ///< Without its PTX, which is in `program`.
    ptx::Program program;
    std::map<std::string, ptx::u64> source_sizes;  ///< In bytes, when they were compiled.
  };
  std::unique_ptr<Parsed> parsed{};
  /// By the kernel's mangled name. The code of the whole image is under the empty name.
  std::map<std::string, std::shared_ptr<KernelCode>> codes{};
  /// By the kernel's mangled name. Empty if its PTX cannot be read.
  std::map<std::string, std::optional<PointerUses>> pointer_uses{};
  /// What is registered in place of `wrapper`, if anything.
  KernelCode* replacement = nullptr;
  std::string failure{};  ///< Why it could not be replaced, if it had to be.
};

struct Kernel {
  Image* image;
  const void* stub;  ///< The host function that launches it, or the driver's handle.
  std::string mangled;

  /// Such as march<true>. Long template arguments are left out.
  std::string title() const;
  /// Whether it is CUB's, Thrust's or a framework's.
  bool is_of_library() const;
};

/// All images of the process. Thread-safe. It makes no CUDA call, so the emulator may call it under
/// its own lock. An `architecture` is that of the real or emulated GPU: 90 for sm_90.
class Images {
 public:
  explicit Images(const RunSettings& settings) : settings_(settings) {}

  /// Adds an image. On a GPU, one that cannot be split into kernels gets its `replacement` here.
  Image& add(const void* wrapper, const std::string& file,
             const std::function<u32()>& architecture);
  /// Adds one whose kernels cannot be recorded.
  Image& add_unreadable(const std::string& file, const std::string& reason);
  void remove(void** handle);
  void add_kernel(void** handle, const void* stub, const char* mangled);
  void add_variable(void** handle, const Variable& variable);
  /// Makes find() accept `alias`, a cudaKernel_t, for the kernel whose host function is `stub`.
  void add_alias(const void* alias, const void* stub);
  std::optional<Kernel> find(const void* stub_or_alias);

  /// Whether the option --kernel selects the kernel of this name.
  bool is_wanted(const std::string& mangled) const;
  /// Null if the kernel's PTX cannot be read. This assembles nothing.
  const PointerUses* pointer_uses(const Kernel& kernel, u32 architecture);
  bool has_hooks(const Kernel& kernel, u32 architecture);
  /// Whether any image that has been parsed calls malloc or new in a kernel.
  bool any_has_heap();
  /// Gives the kernel its probes, unless it has them. Throws ptx::Error if it can have none.
  KernelCode& prepare(const Kernel& kernel, u32 architecture);
  /// The kernel must have been through prepare(), or be in an image that was replaced whole.
  const instrument::KernelFacts& facts(const Kernel& kernel);

  // For the emulator: see emulator::Observer.
  const std::vector<emulator::ProbedUnit>& with_probes(const void* stub);
  u32 bare_registers(const void* stub, u32 architecture);

  /// The substitutes that are registered with the runtime, except those of unloaded images.
  std::vector<Substitute*> substitutes();
  /// The program's own variables in an image with a prepared kernel. Later calls return none.
  std::vector<Variable> take_variables(Image& image);

  /// The global and constant variables in the image's PTX. Later calls return none.
  std::vector<const ptx::Variable*> take_variables_of_ptx(Image& image, u32 architecture);

  /// The probes so far.
  const instrument::ProbeTable& table() const { return table_; }
  /// A copy of the code of all probes.
  Code probed_code();

 private:
  Image* with_handle(void** handle);
  KernelCode& code_of(Image& image, const std::string& kernel, u32 architecture);
  void make_plan(const Image& image, const std::string& kernel, KernelCode& code);
  void add_probes(const Image& image, const std::string& kernel, KernelCode& code);

  const RunSettings& settings_;
  std::mutex mutex_;
  std::deque<Image> images_;
  std::map<const void*, Kernel> kernels_;
  std::atomic<bool> has_exact_name_{false};  ///< The text of --kernel is some kernel's whole name.
  instrument::ProbeTable table_;
};

/// A program or library in this process.
struct LoadedFile {
  std::string path;
  u64 offset = 0;  ///< What the loader has added to the addresses in it.
};

/// The one that holds an address. Its path is empty if there is none.
LoadedFile file_holding(const void* address);

/// Whether the file is a library of NVIDIA's or of a framework such as PyTorch. Their kernels are
/// left alone: they are not the user's, and mostly have no PTX.
bool is_framework(const std::string& file);

/// Whether a source file was changed after a program or library was built. `built` is empty for
/// code that the program has loaded by itself, whose age is unknown.
bool is_changed_since(const std::string& source, const std::string& built);

}  // namespace run
