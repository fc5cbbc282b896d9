// How the texture unit works through a warp's fetch. The rules were measured on an H100, and are
// assumed for other GPUs. docs/validation.md says how well they agree with it.
//
// The unit takes a *quad* at a time: the lanes 4i to 4i + 3. It looks up the texels of a *group* of
// the quad's lanes together: all four, a pair or one, by the filter and the size of a texel. L1 has
// four sets, and a *wavefront* holds one line of each. A wavefront takes a cycle for each 8-byte
// word of the busiest of 16 banks.
#pragma once

#include "dvrprof/decode/texture_layout.hpp"

namespace dvrprof::detail {

/// The texels that one lane reads from one mipmap level.
struct LaneTexels {
  const TextureLayout* texture;  ///< Null if the lane reads nothing.
  TexelPair along[3];            ///< A layer or a cube's face is a single z.
  u8 axes;                       ///< As in TexturePoint. A layer or a face has at most 2.
  bool is_linear;                ///< The fetch takes the time of a linear filter.
  bool blends_levels;            ///< The lane also reads the next coarser level.

  DVRPROF_DETAIL_HD static LaneTexels of(const TextureLayout& texture, const TexturePoint& point) {
    const Sampler& sampler = texture.sampler;
    return {&texture,
            {point.along(0, sampler), point.along(1, sampler), point.along(2, sampler)},
            static_cast<u8>(point.axes),
            sampler.linear && point.axes != 0,
            false};
  }
};

/// What the lanes of one fetch have in common.
struct FetchForm {
  u8 axes, texel_bytes, channels;
  bool is_linear, is_compressed, is_array;

  /// A filter takes such a texel in two halves. A compressed block is not one texel.
  DVRPROF_DETAIL_HD bool is_wide() const { return texel_bytes > 8 && !is_compressed; }
  DVRPROF_DETAIL_HD bool is_trilinear() const { return is_linear && axes == 3; }

  /// The size of a texel after the fix `texel`, which advises RGBA8, or `element`, which halves it.
  DVRPROF_DETAIL_HD u8 narrowed_bytes() const {
    if (is_compressed || texel_bytes == 1) return texel_bytes;
    const TextureTraits traits{false, false, texel_bytes, channels, is_linear && axes == 1};
    return traits.is_wide_colour_table() ? 4 : texel_bytes / 2;
  }

  DVRPROF_DETAIL_HD u32 group_lanes() const {
    if (axes == 0) return 8;  // tex1Dfetch takes two quads at a time
    return 4 >> ((is_trilinear() ? 1 : 0) + (is_linear && is_wide() ? 1 : 0));
  }
  /// How often each group is looked up.
  DVRPROF_DETAIL_HD u32 passes() const { return is_linear && is_wide() ? 2 : 1; }
};

/// The elements that one lane reads: texels, or the blocks of a compressed texture.
struct LaneElements {
  const TextureLayout* texture;  ///< Null if it reads none.
  u32 at[3][2];                  ///< By axis. The two are equal where it reads only one.
  u32 place[3];                  ///< Its coordinates plus a half, in 256ths of a texel.
  FetchForm form;

  /// A texel whose weight is 0 is not read. Neither is the border, which is not in memory.
  DVRPROF_DETAIL_HD static LaneElements of(const LaneTexels& texels) {
    if (texels.texture == nullptr) return {};
    const TextureLayout& texture = *texels.texture;
    LaneElements found{&texture,
                       {},
                       {},
                       {texels.axes, static_cast<u8>(texture.texel_bytes), texture.channels,
                        texels.is_linear, texture.block_compressed, texture.block_linear}};
    for (u32 axis = 0; axis < 3; ++axis) {
      const TexelPair pair = texels.along[axis];
      const int second = pair.weight != 0 && pair.second >= 0 ? pair.second : pair.first;
      if (second < 0) return {};
      found.at[axis][0] = texture.element(axis, pair.first < 0 ? second : pair.first);
      found.at[axis][1] = texture.element(axis, second);
      found.place[axis] = static_cast<u32>(pair.first + 1) * 256 + pair.weight_steps();
    }
    return found;
  }

  /// How ill two lanes suit each other as a pair: by whether their points lie in different slices,
  /// and then by their distance in y. This is a fit, and the least certain of the rules.
  DVRPROF_DETAIL_HD u64 distance_to(const LaneElements& other) const {
    const bool in_other_slice = (place[2] + 128) / 256 != (other.place[2] + 128) / 256;
    const u32 y = place[1], other_y = other.place[1];
    return u64{in_other_slice} << 32 | (y < other_y ? other_y - y : y - other_y);
  }
};

/// The cycles of L1's two stages and of the filter. Packed, so that a warp adds them up at once.
struct StageCycles {
  static constexpr u32 wavefront = 1, data_cycle = 1U << 10, filter_cycle = 1U << 20;

  u32 bits;

  DVRPROF_DETAIL_HD u32 wavefronts() const { return bits % data_cycle; }
  DVRPROF_DETAIL_HD u32 data() const { return bits % filter_cycle / data_cycle; }
  DVRPROF_DETAIL_HD u32 filter() const { return bits / filter_cycle; }
};

/// The lines that one group looks up. A line is 32 bytes by 4 rows of one slice, and so has a word
/// in each bank. For tex1Dfetch it is 128 consecutive bytes.
class GroupLines {
 public:
  DVRPROF_DETAIL_HD explicit GroupLines(FetchForm form) : form_(form) {}  // NOLINT(*-member-init)

  DVRPROF_DETAIL_HOT void add(const LaneElements& lane) {
    const u64 owner = fibonacci_hash(lane.texture->base);
    const u32 x[] = {lane.at[0][0] * form_.texel_bytes, lane.at[0][1] * form_.texel_bytes};
    if (form_.axes == 0) return add_line(owner + x[0] / 128, x[0] / 128 % 4, 1U << x[0] / 8 % 16);

    // A mask of banks has four bits for each row. The filter reads half a wide texel at a time.
    const u32 shift = form_.passes() == 2 && form_.is_array ? 4 : 3;
    const Span columns(x[0] / 32, 1U << (x[0] >> shift) % 4, x[1] / 32, 1U << (x[1] >> shift) % 4);
    const u32 *const y = lane.at[1], *const z = lane.at[2];
    const Span rows(y[0] / 4, 1U << y[0] % 4 * 4, y[1] / 4, 1U << y[1] % 4 * 4);
    for (u32 k = 0; k < (z[0] == z[1] ? 1 : 2); ++k) {
      for (u32 j = 0; j < rows.count; ++j) {
        for (u32 i = 0; i < columns.count; ++i) {
          const u32 line_x = columns.lines[i], line_y = rows.lines[j];
          add_line(owner + (u64{line_x} << 40 | u64{line_y} << 20 | z[k]),
                   set_of(line_x, line_y, z[k]),
                   swizzle(columns.banks[i] * rows.banks[j], line_y, z[k]));
        }
      }
    }
  }

  DVRPROF_DETAIL_HOT StageCycles cycles() const {
    StageCycles sum{};
    for (u32 wavefront = 0, left = count_; left != 0; ++wavefront) {
      u32 once = 0, twice = 0, thrice = 0, four_times = 0;  // the banks that are asked so often
      for (u32 i = 0; i < count_; ++i) {
        const u32 banks = wavefronts_[i] == wavefront ? banks_[i] : 0;
        four_times |= thrice & banks;
        thrice |= twice & banks;
        twice |= once & banks;
        once |= banks;
        left -= banks != 0 ? 1 : 0;
      }
      const u32 busiest =
          1 + (twice != 0 ? 1 : 0) + (thrice != 0 ? 1 : 0) + (four_times != 0 ? 1 : 0);
      sum.bits += StageCycles::wavefront + busiest * StageCycles::data_cycle;
    }
    return sum;
  }

 private:
  static constexpr u32 max_lines = 16;  ///< Two lanes with 8 texels each, or four with 4.

  /// The one or two lines that a lane's texels lie in along one axis, with their part of the banks.
  struct Span {
    DVRPROF_DETAIL_HOT Span(u32 first, u32 first_banks, u32 second, u32 second_banks)
        : lines{first, second},
          banks{first_banks | (first == second ? second_banks : 0), second_banks},
          count(first == second ? 1 : 2) {}

    u32 lines[2], banks[2], count;
  };

  DVRPROF_DETAIL_HOT u32 set_of(u32 x, u32 y, u32 z) const {
    if (form_.axes == 3) return ((x ^ y) & 1) + 2 * ((x ^ z) & 1);
    if (form_.is_wide()) return (x & 1) + 2 * ((x / 2 ^ y) & 1);
    return (y & 1) + 2 * ((x ^ y / 2) & 1);
  }

  /// An array's neighbouring lines have their words in other banks: in an odd slice, and for some
  /// formats in an odd row of lines, the halves of the line change places.
  DVRPROF_DETAIL_HOT u32 swizzle(u32 banks, u32 y, u32 z) const {
    const bool is_3d = form_.axes == 3;
    const bool by_rows = form_.is_array && !form_.is_wide() && (!is_3d || form_.texel_bytes >= 8);
    const u32 odd_slice = is_3d ? z & 1 : 0, odd_row = by_rows ? y & 1 : 0;
    banks = odd_slice != odd_row ? (banks & 0x3333) << 2 | (banks >> 2 & 0x3333) : banks;
    return odd_slice != 0 ? (banks & 0xff) << 8 | banks >> 8 : banks;
  }

  /// A set's nth line goes into the nth wavefront.
  DVRPROF_DETAIL_HOT void add_line(u64 key, u32 set, u32 banks) {
    for (u32 i = 0; i < count_; ++i) {
      if (keys_[i] != key) continue;
      banks_[i] |= banks;
      return;
    }
    if (count_ == max_lines) return;  // only if the lanes' textures differ in their filters
    keys_[count_] = key;
    banks_[count_] = banks;
    wavefronts_[count_++] = in_sets_ >> 8 * set & 255;
    in_sets_ += 1U << 8 * set;
  }

  FetchForm form_;
  u32 count_ = 0;
  u32 in_sets_ = 0;  ///< A byte for each set, which counts its lines.
  u64 keys_[max_lines];
  u32 banks_[max_lines], wavefronts_[max_lines];
};

/// The groups of one fetch. `elements_of(lane)` gives the LaneElements of any lane in `lanes`.
class FetchGroups {
 public:
  DVRPROF_DETAIL_ANY_CALLEE
  template <class Warp, class ElementsOf>
  DVRPROF_DETAIL_HD static FetchGroups of(FetchForm form, u32 lanes,
                                          const ElementsOf& elements_of) {
    const u32 candidates = form.group_lanes() <= 2 ? any_of(lanes, 4) : 0;
    const u32 columns = Warp::ballot(candidates, [&](u32 first) {
      const u32 quad = lanes >> first & 15;
      if (quad == 5 || quad == 10) return true;  // that makes one pair, and not two
      if (quad % 8 != 7) return false;
      const LaneElements& own = elements_of(first);
      return own.distance_to(elements_of(first + 2)) < own.distance_to(elements_of(first + 1));
    });
    return {form, lanes, columns * 15};
  }

  /// How often L1 looks up a sector that `lanes` use: once for each group that has one of them.
  DVRPROF_DETAIL_HOT u32 lookups(u32 lanes) const {
    return form_.passes() * count_bits(leaders_of(lanes));
  }

  DVRPROF_DETAIL_ANY_CALLEE
  template <class Warp, class ElementsOf>
  DVRPROF_DETAIL_HD StageCycles stages(const ElementsOf& elements_of) const {
    const u32 size = form_.group_lanes();
    const u32 of_lookups = Warp::sum(leaders_of(lanes_), [&](u32 leader) {
      const u32 shape = size == 2 && (columns_ >> leader & 1) != 0 ? 5 : (1U << size) - 1;
      GroupLines lines(form_);
      for (u32 left = lanes_ & shape << leader; left != 0; left &= left - 1)
        lines.add(elements_of(lowest_bit(left)));
      return lines.cycles().bits;
    });
    return {form_.passes() * of_lookups + filter_cycles() * StageCycles::filter_cycle};
  }

  /// The stages if no group had a conflict, and so each took one cycle.
  DVRPROF_DETAIL_HD StageCycles without_conflicts() const {
    return {lookups(lanes_) * (StageCycles::wavefront + StageCycles::data_cycle) +
            filter_cycles() * StageCycles::filter_cycle};
  }

  /// The time for which the fetch occupies the texture unit: that of its slowest stage.
  DVRPROF_DETAIL_HD u32 cycles(StageCycles stages) const {
    const u32 least = form_.axes == 0 && !form_.is_wide() ? 4 : 8;
    const u32 slowest = stages.data() > stages.filter() ? stages.data() : stages.filter();
    return slowest > least ? slowest : least;
  }

 private:
  DVRPROF_DETAIL_HD FetchGroups(FetchForm form, u32 lanes, u32 columns)
      : form_(form), lanes_(lanes), columns_(columns) {}

  /// The first lane of each aligned run of `size` lanes that has one of `lanes`. size is 1, 4 or 8.
  DVRPROF_DETAIL_HOT static u32 any_of(u32 lanes, u32 size) {
    if (size == 1) return lanes;
    lanes |= lanes >> 1;
    lanes |= lanes >> 2;
    return size == 4 ? lanes & 0x11111111 : (lanes | lanes >> 4) & 0x01010101;
  }
  DVRPROF_DETAIL_HOT u32 pair_leaders(u32 lanes) const {
    return ((lanes | lanes >> 1) & 0x55555555 & ~columns_) |
           ((lanes | lanes >> 2) & 0x33333333 & columns_);
  }
  /// The first lane, whether active or not, of each group that has one of `lanes`.
  DVRPROF_DETAIL_HOT u32 leaders_of(u32 lanes) const {
    return form_.group_lanes() == 2 ? pair_leaders(lanes) : any_of(lanes, form_.group_lanes());
  }

  /// The filter's time does not depend on the texels. For a wide bilinear fetch, and for
  /// tex1Dfetch, the lookups always take at least as long.
  DVRPROF_DETAIL_HD u32 filter_cycles() const {
    if (form_.is_trilinear() && form_.is_wide()) return 8 * count_bits(pair_leaders(lanes_));
    if (form_.axes == 0 || form_.passes() == 2) return 0;
    return count_bits(any_of(lanes_, 4)) * (form_.is_trilinear() || form_.is_wide() ? 2 : 1);
  }

  FetchForm form_;
  u32 lanes_;
  u32 columns_;  ///< The lanes of the quads whose pairs are lanes 0 2 and 1 3, and not 0 1 and 2 3.
};

}  // namespace dvrprof::detail
