// The device code that the program registers. An *image* is one fat binary: a translation unit, or
// with -rdc all that were linked.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "capture/basics.hpp"
#include "capture/instrument/link_recorder.hpp"
#include "capture/instrument/probe_settings.hpp"
#include "dvrprof/record/cuda/ring.hpp"

namespace run {

/// A __device__, __constant__ or __managed__ variable.
struct Variable {
  const void* shadow;  ///< Its host address. For a managed one, the address of a pointer to it.
  std::string mangled, name;
  u64 bytes;
  bool is_constant, is_managed;
};

struct Image {
  const void* wrapper;
  std::string file;         ///< The program or library that holds it.
  void** handle = nullptr;  ///< Null unless it is registered.
  std::map<std::string, instrument::KernelFacts>
      kernels{};                             ///< By mangled name, once it has probes.
  std::string failure{};                     ///< Why it has none.
  std::vector<Variable> unseen_variables{};  ///< Those that are not yet among the Buffers.

  /// What an instrumented image is registered as.
  struct Substitute {
    instrument::Instrumented code;
    std::vector<const void*> units{};
    ptx::FatbinWrapper wrapper{};
    // The runtime knows the recorder's two constants by these addresses.
    Ring ring{};
    instrument::ProbeSettings settings{};
    bool is_armed = false;  ///< It has the frame's ring.
  };
  std::optional<Substitute> substitute{};
};

struct Kernel {
  Image* image;
  const void* stub;  ///< The host function that launches it.
  std::string mangled;

  /// Such as march<true>. Long template arguments are left out.
  std::string title() const;
};

/// Any thread may use it. It makes no CUDA call, so the emulator may call it while it holds its
/// lock.
class Images {
 public:
  explicit Images(const RunSettings& settings);

  /// If the capture is instrumented, that is done here.
  Image& add(const void* wrapper);
  void remove(void** handle);
  void add_kernel(void** handle, const void* stub, const char* mangled);
  void add_variable(void** handle, Variable variable);
  /// Lets a cudaKernel_t stand for its stub.
  void add_alias(const void* alias, const void* stub);

  /// For the emulator: see emulator::Observer::rewrite.
  std::map<std::string, u32> rewrite(const void* wrapper, ptx::DeviceCode& code);

  std::optional<Kernel> find(const void* stub_or_alias);
  std::vector<Image*> registered();
  std::vector<Variable> take_unseen_variables(Image& image);
  Code code();

  /// Whether --kernel picks it.
  bool is_wanted(const std::string& mangled) const;
  /// Makes the report incomplete if the process has or had a library whose kernels did not come
  /// this way. Nothing shows whether they ran.
  void note_closed_libraries(Remarks& remarks);

 private:
  Image* with_handle(void** handle);
  void instrument(Image& image);
  void review(Image& image, const ptx::DeviceCode& code) const;

  const RunSettings& settings_;
  u32 architecture_;  ///< That of the GPU in use, or with none, of the modelled one.
  std::mutex mutex_;
  std::deque<Image> images_;
  std::map<const void*, Kernel> kernels_;
  instrument::ProbeTable table_;
};

/// The path of the program or library that holds an address.
std::string file_holding(const void* address);

/// Whether a source file was changed after a program or library was built.
bool is_changed_since(const std::string& source, const std::string& built);

}  // namespace run
