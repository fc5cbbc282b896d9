// Reads the fat binaries that nvcc embeds in a program, and the machine code's register counts.
// NVIDIA does not document either format. This is what CUDA 12 and 13 write.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ptx/basics.hpp"

namespace ptx {

/// One compilation of a translation unit.
class FatbinEntry {
 public:
  enum class Kind : u8 { ptx = 1, cubin = 2 };

  explicit FatbinEntry(const char* header) : header_(header) {}

  Kind kind() const;
  u32 architecture() const;  ///< 90 for sm_90 and compute_90.
  /// Decompressed. For PTX, its text.
  std::string contents() const;
  /// For PTX: the options that ptxas is to be given, such as -maxrregcount=32.
  std::string ptxas_options() const;

 private:
  const char* header_;
};

/// The entries point into `fatbin`, which must be whole.
std::vector<FatbinEntry> read_fatbin(const void* fatbin);

/// The bytes of a fat binary, with its header.
size_t fatbin_bytes(const void* fatbin);

/// What a program passes to __cudaRegisterFatBinary.
struct FatbinWrapper {
  static constexpr int plain_version = 1, linked_version = 2;

  int magic, version;
  const void* fatbin;
  const void* const* units;  ///< After an -rdc device link: their fat binaries, and then null.
};

/// A translation unit.
struct Unit {
  std::string ptx;
  std::string options;  ///< For ptxas.
};

/// What a wrapper holds for one GPU.
struct DeviceCode {
  std::vector<Unit> units;  ///< Those that have PTX.
  bool linked = false;
  std::optional<FatbinEntry> cubin{};
  bool is_whole = true;  ///< Every unit has PTX that the GPU could run.
};

/// Takes the entries for the newest architecture up to the given one, or else the oldest beyond it.
/// It leaves the device runtime out.
DeviceCode read_device_code(const void* wrapper, u32 architecture);

/// Whether nvcc has put device code into a program or a shared library.
bool has_device_code(const std::string& path);

/// The registers of a thread, by the mangled name of each function in a cubin.
std::map<std::string, u32> read_register_counts(const std::string& cubin);

}  // namespace ptx
