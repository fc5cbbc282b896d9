// What the numbers in a trace stand for: its sites, address ranges and launches.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dvrprof/options.hpp"
#include "dvrprof/trace/record.hpp"

namespace dvrprof {

struct SourceLocation {
  std::string file;
  std::uint32_t line = 0;

  bool operator<(const SourceLocation& other) const {
    return std::tie(file, line) < std::tie(other.file, other.line);
  }
};

}  // namespace dvrprof

namespace dvrprof::detail {

/// Properties that all accesses of a site share. Only `dvrprof run`, which reads the code, knows
/// them. Trace files store bits(), so its encoding cannot change.
struct SiteTraits {
  enum Waits : u8 {
    unknown,      ///< Nothing is known, or the access has no result to wait for.
    opens_batch,  ///< It cannot be issued before an earlier load has returned.
    joins_batch,
  };

  Waits waits = unknown;
  bool is_float = false;  ///< It is an atomic on floating-point values.
  /// In a trace before format 3: it has made a fetch of two bursts, one for each slice.
  bool is_trilinear = false;
  /// It is an atomic whose lanes the machine code does not join, even if they have one address.
  bool is_per_lane = false;
  /// A site that opens batches does so in one of so many executions, from 1 to longest_period. It
  /// is above 1 where ptxas has unrolled a loop, and issues several iterations' loads together.
  u8 batch_period = 1;
  static constexpr u32 longest_period = 16;
  /// Of a surface write: the cycles that it takes in L1 at least, which are 4 or 8. Otherwise 0.
  u8 surface_cycles = 0;
  /// The bytes a lane of its widest request: 16, 8, or 4 if they are fewer or unknown.
  u8 width = 4;

  constexpr void set_width(u32 bytes) { width = bytes >= 16 ? 16 : bytes == 8 ? 8 : 4; }

  constexpr u32 bits() const {
    return waits + (is_float ? 4 : 0) + (is_trilinear ? 8 : 0) + (is_per_lane ? 16 : 0) +
           32 * (batch_period - 1U) + 512 * (surface_cycles / 4U) + 2048 * (width / 8U);
  }
  static constexpr SiteTraits of(u32 bits) {
    return {static_cast<Waits>(bits & 3),
            (bits & 4) != 0,
            (bits & 8) != 0,
            (bits & 16) != 0,
            static_cast<u8>(bits / 32 % longest_period + 1),
            static_cast<u8>(bits / 512 % 4 * 4),
            static_cast<u8>(4 << bits / 2048 % 3)};
  }
};

/// A hook in the source, or a line of compiled code.
struct SourceSite {
  std::string file;
  u32 line = 0;
  std::string text;        ///< The name of a scope or counter, or the expression that is wrapped.
  Kind kind = Kind::load;  ///< Tells counters, branches and loops from other sites.
  std::vector<SourceLocation> callers{};  ///< The lines that it was inlined into, innermost first.
  SiteTraits traits{};

  /// Sets `line`, `file` and `text` from a hook's literal on a GPU, "Mline\0file\0text".
  void read_literal(const char* literal) {
    line = static_cast<u32>(std::strtoul(literal + 1, nullptr, 10));
    file = literal += std::strlen(literal) + 1;
    text = literal + file.size() + 1;
  }
};

/// A source line with the lines that it was inlined into: the key of a report's rows of lines.
struct InlinedLine {
  std::string file;
  u32 line;
  std::vector<SourceLocation> callers;

  template <class Part>
  static InlinedLine of(const Part& part) {
    return {part.file, part.line, part.callers};
  }
  bool operator<(const InlinedLine& other) const {
    return std::tie(file, line, callers) < std::tie(other.file, other.line, other.callers);
  }
};

/// The format of a texture, as far as the findings need it. Trace files store bits().
struct TextureTraits {
  bool has_wide_texels = false;  ///< A texel has over 8 bytes.
  /// Traces of older releases have this in place of SiteTraits::is_trilinear.
  bool has_slices = false;
  /// Both are 0 for a block-compressed texture, and in traces before format 3.
  u8 texel_bytes = 0, channels = 0;
  bool is_filtered_row = false;  ///< It has one row of texels, and a linear filter.

  /// Whether it is taken to be a transfer function whose colours would fit into four bytes.
  DVRPROF_DETAIL_HD constexpr bool is_wide_colour_table() const {
    return is_filtered_row && channels == 4 && texel_bytes > 4;
  }

  constexpr u32 bits() const {
    return (has_wide_texels ? 1 : 0) + (has_slices ? 2 : 0) + texel_bytes * 4U + channels * 128U +
           (is_filtered_row ? 1024 : 0);
  }
  static constexpr TextureTraits of(u32 bits) {
    return {(bits & 1) != 0, (bits & 2) != 0, static_cast<u8>(bits / 4 % 32),
            static_cast<u8>(bits / 128 % 8), (bits & 1024) != 0};
  }
};

/// A named range of addresses.
struct Tag {
  std::string name;
  u64 begin = 0;
  u64 bytes = 0;
  bool texture = false;  ///< Whether textures are fetched from it.
  TextureTraits traits{};
  bool in_host = false;  ///< It is pinned host memory, which the GPU reaches over PCIe.
};

/// A trace file as it was written.
struct SavedTrace {
  std::string path;  ///< Empty if there is none.
  u64 bytes = 0;
  u32 checksum = 0;  ///< The file's last four bytes, by which it is recognised.
};

/// What a kernel needs of an SM.
struct KernelNeeds {
  u32 registers_per_thread = 0;
  u32 shared_bytes = 0;
  bool registers_assumed = false;  ///< The count of registers is a default, and was not given.
  /// The preferred shared-memory carve-out, as a percentage of the largest possible, as in
  /// cudaFuncAttributePreferredSharedMemoryCarveout. -1 leaves the choice to the driver.
  int preferred_carveout = -1;

  constexpr bool are_possible() const {
    return registers_per_thread - 1 < 255 && shared_bytes <= 228 * 1024 &&
           preferred_carveout >= -1 && preferred_carveout <= 100;
  }
};

/// The frame's default KernelNeeds, for launches that do not state their own.
inline KernelNeeds needs_of(const Options& options) {
  const bool is_default = options.registers_per_thread == Options::default_registers;
  return {options.registers_per_thread, options.shared_bytes,
          is_default && !options.registers_known};
}

/// The pass name and kernel properties that the program's host code gives one launch.
struct LaunchLabel {
  std::string pass;
  u32 registers_per_thread = 0;  ///< 0 takes the count from the frame's Options.
  int preferred_carveout = -1;   ///< See KernelNeeds.

  bool is_empty() const {
    return pass.empty() && registers_per_thread == 0 && preferred_carveout < 0;
  }
  bool operator<(const LaunchLabel& other) const {
    return std::tie(registers_per_thread, preferred_carveout, pass) <
           std::tie(other.registers_per_thread, other.preferred_carveout, other.pass);
  }
  KernelNeeds needs(const KernelNeeds& of_frame) const {
    if (registers_per_thread != 0)
      return {registers_per_thread, of_frame.shared_bytes, false, preferred_carveout};
    KernelNeeds own = of_frame;
    own.preferred_carveout = preferred_carveout;
    return own;
  }
};

/// The first of some consecutive blocks, and the one after the last.
using BlockRange = std::pair<u32, u32>;

/// Describes a launch that was imported, or that has a pass name, its own KernelNeeds or barriers.
struct LaunchInfo {
  std::string name;
  KernelNeeds needs;
  bool synchronises = false;  ///< The CPU back end has seen a __syncthreads.
  // Only `dvrprof run` knows the rest.
  SourceLocation kernel{};  ///< The declaration of the kernel. Its line is 0 if it is unknown.
  u32 local_bytes = 0;      ///< The local memory of one thread.
  u64 sampled_from = 0;     ///< The blocks of its grid if only some were recorded, and else 0.
  /// For each block of a persistent kernel: how long its busiest warp waits for others, as a
  /// fraction of the serial time of all warps. So waits grow with the misses of the work that is
  /// waited for. Only the emulator knows them.
  std::vector<float> waits{};
  /// The blocks of a sampled launch that were recorded only to fill L2, in rising order.
  std::vector<BlockRange> warm_up{};

  bool is_warm_up(u32 block) const {
    const auto later = std::upper_bound(warm_up.begin(), warm_up.end(), BlockRange{block, ~0U});
    return later != warm_up.begin() && block < later[-1].second;
  }
};

}  // namespace dvrprof::detail
