// The modelled address of each texel of a texture.
//
// Linear and pitched memory have their real addresses. A CUDA array is taken to have the
// block-linear layout that graphics drivers use from Turing on, which gives the sectors that an
// H100's L2 serves. A sector is 16 bytes by 2 rows, and a line 32 bytes by 4 rows. GOBs are stacked
// into blocks, one wide and up to 16 high, or in 3D up to 4 high and 16 deep. Blocks follow each
// other row by row. A block-compressed texture is an array of its blocks of 4x4 texels.
#pragma once

#include <vector>

#include "dvrprof/detail/sampler.hpp"
#include "dvrprof/detail/texture_levels.hpp"
#include "dvrprof/trace/labels.hpp"

namespace dvrprof::detail {

struct TextureLayout {
  /// A GOB (group of bytes) is the tile of the block-linear layout: 64 bytes by 8 rows.
  static constexpr u32 gob_width = 64, gob_rows = 8, gob_shift = 9;

  u64 handle;  ///< The texture object, or 0 in a free slot.
  u64 base;    ///< The address of the first texel. A CUDA array gets an invented address.
  /// Strides in bytes. Linear memory has only a row pitch. In a CUDA array they are the strides
  /// between rows of blocks, and between layers of blocks in z.
  u64 row_bytes, slab_bytes;
  Sampler sampler;
  u32 texel_bytes;  ///< In a block-compressed texture, the bytes of 4x4 texels.
  bool block_compressed;
  bool block_linear;
  u8 height_shift, depth_shift;  ///< log2 of a block's height and depth in GOBs.

  /// An object has a layout for each mipmap level, whose number is its `part`. A surface has one,
  /// with this part, since CUDA does not promise that its handle differs from every texture's.
  static constexpr u8 surface_part = 255;
  u8 part;
  LevelSampler levels;  ///< Set only in part 0.
  u8 channels;

  /// The members that are not compared are derived from those that are.
  bool operator==(const TextureLayout& other) const {
    return handle == other.handle && base == other.base && row_bytes == other.row_bytes &&
           texel_bytes == other.texel_bytes && block_compressed == other.block_compressed &&
           sampler == other.sampler && channels == other.channels;
  }

  TextureTraits traits() const {
    if (block_compressed) return {};
    return {texel_bytes > 8, false, static_cast<u8>(texel_bytes), channels,
            sampler.linear && sampler.size[1] == 1 && sampler.size[2] == 1};
  }

  /// Sets a CUDA array's block shape and strides from its size. Returns the array's size in bytes.
  /// Layers and a cube's faces are 2D arrays that follow each other.
  u64 lay_out_array(bool has_layers = false) {
    const u64 size[] = {element(0, sampler.size[0] - 1) + 1, element(1, sampler.size[1] - 1) + 1,
                        sampler.size[2]};
    block_linear = true;
    height_shift = depth_shift = 0;
    while (height_shift < (size[2] == 1 || has_layers ? 4 : 2) &&
           gob_rows << height_shift < size[1])
      ++height_shift;
    while (!has_layers && depth_shift < 4 && 1U << depth_shift < size[2]) ++depth_shift;
    row_bytes = divide_up(size[0] * texel_bytes, gob_width) << block_shift();
    slab_bytes = row_bytes * divide_up(size[1], gob_rows << height_shift);
    return slab_bytes * divide_up(size[2], 1U << depth_shift);
  }

  /// The index of the element of `texel_bytes` that holds a texel.
  DVRPROF_DETAIL_HD u32 element(u32 axis, u32 texel) const {
    return block_compressed && axis < 2 ? texel / 4 : texel;
  }

  /// One axis's term of a texel's byte offset. The offset is the sum of the three terms.
  DVRPROF_DETAIL_HD u64 offset(u32 axis, u32 texel) const {
    return element_offset(axis, element(axis, texel));
  }
  DVRPROF_DETAIL_HD u64 element_offset(u32 axis, u64 texel) const {
    const u64 x = texel * texel_bytes;
    if (!block_linear) return axis == 0 ? x : texel * row_bytes;
    if (axis == 0) return (x / gob_width << block_shift()) + (x & 32) * 8 + (x & 16) * 4 + x % 16;
    if (axis == 1) {
      const u64 gob = texel / gob_rows;
      return (gob >> height_shift) * row_bytes + ((gob & ((1U << height_shift) - 1)) << gob_shift) +
             (texel & 4) * 32 + texel % 4 * 16;
    }
    return (texel >> depth_shift) * slab_bytes +
           ((texel & ((1U << depth_shift) - 1)) << (gob_shift + height_shift));
  }

 private:
  DVRPROF_DETAIL_HD u32 block_shift() const { return gob_shift + height_shift + depth_shift; }
};

/// Searches a hash table from make_texture_table(), which has `count` slots. Returns the slot that
/// holds that part of the object, or else the free one that would.
DVRPROF_DETAIL_HD inline u32 find_texture(const TextureLayout* slots, u32 count, u64 handle,
                                          u32 part = 0) {
  auto index = (static_cast<u32>(mix(handle)) + part) & (count - 1);
  while ((slots[index].handle != handle || slots[index].part != part) && slots[index].handle != 0)
    index = (index + 1) & (count - 1);
  return index;
}

/// The layout of a texture object. Its handle is 0 if the table lacks it.
inline const TextureLayout& find_texture(const std::vector<TextureLayout>& table, u64 handle) {
  return table[find_texture(table.data(), static_cast<u32>(table.size()), handle)];
}

/// A hash table of textures by handle. Its size is a power of two, and at most half is in use.
inline std::vector<TextureLayout> make_texture_table(const std::vector<TextureLayout>& textures) {
  u32 count = 16;
  while (count < 2 * textures.size()) count *= 2;
  std::vector<TextureLayout> slots(count);
  for (const TextureLayout& texture : textures)
    slots[find_texture(slots.data(), count, texture.handle, texture.part)] = texture;
  return slots;
}

}  // namespace dvrprof::detail
