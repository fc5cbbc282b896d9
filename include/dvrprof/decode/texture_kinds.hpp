// Which texels one lane of a texture or surface instruction touches, whatever its kind: plain,
// layered, cubemap or mipmapped, a gather or a surface access. Of these, only plain fetches and
// surface writes were measured on a GPU. This is assumed for the rest:
//
//  - A layer or a cube's face is a 2D array, and they follow each other.
//  - Mipmap levels follow each other, finest first. The longer gradient chooses the level, as in
//    OpenGL. A blend of two levels is two fetches, for which the warp waits once.
//  - A gather is a bilinear fetch of all four texels, and a surface read is a point fetch.
//  - A lane outside its surface touches no memory, unless the access clamps.
#pragma once

#include <cstring>

#include "dvrprof/decode/entry.hpp"
#include "dvrprof/decode/texture_unit.hpp"

namespace dvrprof::detail {

/// One lane's operands of a field with the role `fetch`, in the order of EntryField::fetch_words().
template <class Rows>
class LaneOperands {
 public:
  DVRPROF_DETAIL_HD LaneOperands(const EntryField& field, const Rows& rows, u32 lane)
      : rows_(rows),
        lane_(lane),
        first_row_(field.first_row),
        axes_(field.axes),
        variant_(field.variant) {}

  /// The low word of the texture or surface object, or absent_lane.
  DVRPROF_DETAIL_HD u32 handle() const { return word(0); }

  /// The TextureLayout::part under which the table has the object.
  DVRPROF_DETAIL_HD u32 first_part() const {
    return variant_.has(FetchVariant::surface) ? u32{TextureLayout::surface_part} : 0;
  }

  DVRPROF_DETAIL_HD TexturePoint point() const {
    TexturePoint point{axes_, {}, static_cast<int>(word(1))};
    for (u32 axis = 0; axis < 3; ++axis)
      point.at[axis] = axis < axes_ ? float_of(word(1 + axis)) : 0;
    return point;
  }

  DVRPROF_DETAIL_HD FetchOperands of_fetch() const {
    FetchOperands given{};
    u32 next = 1;
    for (u32 axis = 0; axis < axes_; ++axis) given.at[axis] = float_of(word(next++));
    if (variant_.has(FetchVariant::layered)) given.layer = word(next++);
    if (variant_.has(FetchVariant::level)) given.level = float_of(word(next++));
    for (u32 axis = 0; variant_.has(FetchVariant::gradients) && axis < axes_; ++axis, ++next) {
      given.gradients[0][axis] = float_of(word(next) << 16);
      given.gradients[1][axis] = float_of(word(next) >> 16 << 16);
    }
    return given;
  }

  /// A surface access's place along one axis of its array: x in bytes, y, and z or the layer.
  DVRPROF_DETAIL_HD int of_surface(u32 axis) const {
    if (axis < axes_) return static_cast<int>(word(1 + axis));
    return axis == 2 && variant_.has(FetchVariant::layered) ? static_cast<int>(word(1 + axes_)) : 0;
  }

 private:
  DVRPROF_DETAIL_HD u32 word(u32 index) const {
    return static_cast<u32>(rows_(first_row_ + index % max_rows, lane_) >> index / max_rows * 32);
  }
  DVRPROF_DETAIL_HD static float float_of(u32 bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof bits);
    return value;
  }

  const Rows& rows_;
  u32 lane_, first_row_, axes_;
  FetchVariant variant_;
};

/// The `width` bytes that one lane reads from a surface or writes to it.
struct SurfacePlace {
  bool is_inside;
  u32 at[3];  ///< x is in bytes.

  template <class Rows>
  DVRPROF_DETAIL_HD static SurfacePlace of(const EntryField& field,
                                           const LaneOperands<Rows>& operands,
                                           const TextureLayout& surface) {
    SurfacePlace place{true, {}};
    for (u32 axis = 0; axis < 3; ++axis) {
      const long long size = surface.sampler.size[axis];
      const long long last = axis == 0 ? size * surface.texel_bytes - field.width : size - 1;
      const long long given = operands.of_surface(axis);
      const long long below = given < last ? given : last, nearest = below < 0 ? 0 : below;
      place.at[axis] = static_cast<u32>(nearest);
      place.is_inside &= last >= 0 && (nearest == given || field.variant.has(FetchVariant::clamps));
    }
    return place;
  }

  DVRPROF_DETAIL_HD u64 address(const TextureLayout& surface) const {
    return surface.base + surface.offset(0, at[0] / surface.texel_bytes) +
           at[0] % surface.texel_bytes + surface.offset(1, at[1]) + surface.offset(2, at[2]);
  }

  DVRPROF_DETAIL_HD TexelPair texel(u32 axis, const TextureLayout& surface) const {
    const auto index = static_cast<int>(axis == 0 ? at[0] / surface.texel_bytes : at[axis]);
    return {index, index, 0};
  }
};

/// The texels of a fetch or of a surface read. `finest` is the object's first part in the table of
/// `count` slots. With `is_coarser`, they are those of the second of two levels that it blends.
template <class Rows>
DVRPROF_DETAIL_HD LaneTexels select_texels(const EntryField& field,
                                           const LaneOperands<Rows>& operands,
                                           const TextureLayout& finest, const TextureLayout* slots,
                                           u32 count, bool is_coarser) {
  const FetchVariant variant = field.variant;
  const u8 axes = variant.has(FetchVariant::cube) ? 2 : field.axes;
  LaneTexels found{&finest, {}, axes, false, false};
  if (variant.has(FetchVariant::surface)) {
    const SurfacePlace place = SurfacePlace::of(field, operands, finest);
    for (u32 axis = 0; axis < 3; ++axis) found.along[axis] = place.texel(axis, finest);
    return place.is_inside && !is_coarser ? found : LaneTexels{};
  }
  if (variant.flags == 0 && finest.levels.last == 0)
    return is_coarser ? LaneTexels{} : LaneTexels::of(finest, operands.point());

  FetchOperands given = operands.of_fetch();
  given.resolve(variant, finest.sampler.size);
  const bool gathers = variant.has(FetchVariant::gather);
  const LevelPair levels = gathers ? LevelPair{0, 0} : finest.levels.locate(given.level);
  found.blends_levels = levels.weight != 0;
  if (is_coarser && !found.blends_levels) return {};
  const u32 level = levels.first + (is_coarser ? 1 : 0);
  found.texture = slots + find_texture(slots, count, finest.handle, level);
  Sampler sampler = found.texture->sampler;
  sampler.linear |= gathers;
  found.is_linear = sampler.linear;
  for (u32 axis = 0; axis < axes; ++axis) {
    found.along[axis] = sampler.locate(axis, given.at[axis]);
    // A gather returns all four texels, so none is skipped for its weight.
    if (gathers) found.along[axis].weight = 0.5F;
  }
  if (axes < 3) found.along[2] = {static_cast<int>(given.layer), static_cast<int>(given.layer), 0};
  return found;
}

}  // namespace dvrprof::detail
