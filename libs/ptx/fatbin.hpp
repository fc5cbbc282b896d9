// Reads the fat binaries that nvcc embeds in a program, and the machine code's register counts.
// NVIDIA does not document either format. This is what CUDA 12 and 13 write.
#pragma once

#include <map>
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

/// The registers of a thread, by the mangled name of each function in a cubin.
std::map<std::string, u32> read_register_counts(const std::string& cubin);

}  // namespace ptx
