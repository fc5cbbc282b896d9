// A *probe* is what is added to PTX to record one thing: a block of code, an access, a texture
// fetch or a hook's marker. Both captures of `dvrprof run` have the same probes, and so the same
// counts.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "dvrprof/trace/code.hpp"
#include "ptx/parser.hpp"

namespace instrument {

using dvrprof::detail::Kind;
using dvrprof::detail::u32;
using dvrprof::detail::u64;
using dvrprof::detail::u8;

struct Probe {
  enum Role : u8 {
    entry,   ///< The start of a kernel. No operands.
    block,   ///< The predicate of its branch, if it ends in one.
    access,  ///< The address, in `space`.
    fetch,   ///< The texture object, and the coordinates.
    marker,  ///< The marker's two values.
  };

  /// The `detail` of a block.
  enum Branch : u8 { no_branch, taken_if_set, taken_if_clear };

  Role role;
  Kind kind = Kind::load;  ///< Of an access, as if it were to global memory; or of a marker.
  ptx::Space space = ptx::Space::global;
  u32 location = 0;    ///< An index of Code::locations.
  u32 code_block = 0;  ///< An index of Code::blocks. For an access: that for shared memory.
  u32 width = 0;       ///< An access is `parts` requests of so many bytes, side by side.
  u32 parts = 1;
  u32 detail = 0;        ///< A Branch, TexturePoint::axes or Marker::detail.
  long long offset = 0;  ///< Added to the address.
};

/// A probe, and a note that the capture may keep with it.
struct StoredProbe : Probe {
  explicit StoredProbe(const Probe& probe) : Probe(probe) {}
  StoredProbe(const StoredProbe& other) : Probe(other) {}

  mutable std::atomic<u32> site{0};
};

/// An operand as PTX text.
struct Operand {
  enum Form : u8 { predicate, narrow, wide, symbol };  ///< A constant is wide.

  std::string text;
  Form form;

  static Operand of(const ptx::Argument& argument) {
    if (argument.kind == ptx::Argument::is_number)
      return {std::to_string(argument.number.bits), wide};
    if (argument.kind != ptx::Argument::is_register) return {std::string(argument.name), symbol};
    return {std::string(argument.name), argument.reg.cell == 8   ? wide
                                        : argument.reg.cell == 4 ? narrow
                                                                 : predicate};
  }
};

/// Writes probes as PTX, for one of the two captures.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Statements for one line, which may use the 64-bit register dvrprof_probe. `guard` is empty, or
  /// like %p1 or !%p1.
  virtual std::string write(const StoredProbe& probe, const std::string& guard,
                            const std::vector<Operand>& operands) const = 0;
};

}  // namespace instrument
