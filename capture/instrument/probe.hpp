// A *probe* is what is added to PTX to record one thing: a block of code, an access, a texture
// fetch or a hook's marker. Both captures of `dvrprof run` have the same probes, and decode them
// with the same code.
#pragma once

#include <string>

#include "dvrprof/decode/entry.hpp"
#include "dvrprof/trace/code.hpp"
#include "ptx/parser.hpp"

namespace instrument {

using dvrprof::detail::EntryField;
using dvrprof::detail::FetchVariant;
using dvrprof::detail::Kind;
using dvrprof::detail::u32;
using dvrprof::detail::u64;
using dvrprof::detail::u8;

/// A probe's operands depend on its role:
///   EntryField::block   the predicate of its branch, if it ends in one
///   EntryField::access  the address, in `space`
///   EntryField::fetch   the words that EntryField::fetch_words() lists
///   EntryField::event   the two values of a hook's marker
struct Probe {
  /// The `detail` of a block.
  enum Branch : u8 { no_branch, taken_if_set, taken_if_clear };

  EntryField::Role role;
  Kind kind = Kind::load;  ///< Of an access, as if it were to global memory; or of a marker.
  ptx::Space space = ptx::Space::global;
  u32 location = 0;          ///< An index of Code::locations.
  u32 coarser_location = 0;  ///< See EntryField::coarser_site.
  u32 code_block = 0;  ///< Index in Code::blocks. For an access: counts its shared-memory use.
  u32 width = 0;       ///< Bytes per lane in each of an access's `parts` adjacent requests.
  u32 parts = 1;
  u32 detail = 0;        ///< A Branch, TexturePoint::axes or Marker::detail.
  long long offset = 0;  ///< Bytes that are added to the address.
  FetchVariant variant{};
  bool ends_in_barrier = false;  ///< Of a block of code: its warp then waits for the others.

  /// Whether the probe adds `offset` to the address itself, instead of leaving that to the decoder.
  /// It must if the offset exceeds 32 bits, or if only the full address tells the memory space.
  bool adds_offset() const { return space == ptx::Space::generic || offset != int(offset); }

  /// The description of this probe that the decoder works from.
  EntryField field() const {
    return {.role = role,
            .kind = kind,
            .width = static_cast<u8>(width),
            .parts = static_cast<u8>(parts),
            .axes = static_cast<u8>(role == EntryField::fetch ? detail : 0),
            .variant = variant,
            .notes_stores = kind == Kind::store,
            .site = location,
            .coarser_site = coarser_location,
            .code_block = code_block,
            .offset = adds_offset() ? 0 : static_cast<int>(offset)};
  }
};

/// An operand as PTX text.
struct Operand {
  enum Form : u8 { predicate, narrow, wide, symbol };  ///< A constant is wide.

  std::string text;
  Form form;
  u32 version = 0;  ///< Within a block, a register with the same version has the same value.

  static Operand of(const ptx::Argument& argument) {
    if (argument.kind == ptx::Argument::is_number)
      return {std::to_string(argument.number.bits), wide};
    if (argument.kind != ptx::Argument::is_register) return {std::string(argument.name), symbol};
    return {std::string(argument.name), argument.reg.cell == 8   ? wide
                                        : argument.reg.cell == 4 ? narrow
                                                                 : predicate};
  }
};

}  // namespace instrument
