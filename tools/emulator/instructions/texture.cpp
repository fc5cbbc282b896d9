// tex, following the "Texture Fetching" appendix of the CUDA programming guide; and suld.b and
// sust.b.
#include "tools/emulator/device/texture.hpp"

#include <algorithm>
#include <cmath>

#include "tools/emulator/instructions/floats.hpp"
#include "tools/emulator/instructions/lanewise.hpp"
#include "tools/emulator/memory.hpp"

namespace emulator {
namespace {

// The texel that index `i` stands for, or -1 for the border.
s64 addressed(s64 i, s64 size, cudaTextureAddressMode mode, bool normalised) {
  if (i >= 0 && i < size) return i;
  if (mode == cudaAddressModeBorder) return -1;
  if (mode == cudaAddressModeClamp || !normalised) return std::clamp<s64>(i, 0, size - 1);
  i = (i % (2 * size) + 2 * size) % (2 * size);
  return i < size ? i : mode == cudaAddressModeWrap ? i - size : 2 * size - 1 - i;
}

double channel_value(const Texture& t, const u8* texel, int channel) {
  u8 bytes = t.format.x / 8;
  if (u32(channel * bytes) >= texel_bytes(t.format)) return 0;
  u64 bits = 0;
  std::memcpy(&bits, texel + size_t(channel) * bytes, bytes);
  if (t.format.f == cudaChannelFormatKindFloat)
    return unpack_float(bits, {Type::ieee_float, bytes});
  Type type{t.format.f == cudaChannelFormatKindSigned ? Type::signed_int : Type::unsigned_int,
            bytes};
  double value = double(s64(type.extend(bits)));
  return t.sampling.readMode == cudaReadModeNormalizedFloat
             ? std::max(value / double(low_bits(type.bits() - type.is_signed())), -1.0)
             : value;
}

std::pair<const Texture&, const Allocation*> object_of(Warp& w, const Instruction& in, int lane) {
  auto found = textures().find(w.read(in.src(0), lane));
  if (found == textures().end()) w.fault(lane, "invalid texture or surface object");
  const Allocation* storage = memory().find(found->second.address);
  if (!storage)
    w.fault(lane,
            "the memory behind the object is gone: " + memory().describe(found->second.address));
  return {found->second, storage};
}

// Sources: the handle, then in.vector coordinates of type in.from.
void fetch(Warp& w, const Instruction& in, u32 mask) {
  for_lanes(mask, [&](int lane) {
    auto [t, storage] = object_of(w, in, lane);
    bool fetches_by_index = in.from != f32_type,
         linear = !fetches_by_index && t.sampling.filterMode == cudaFilterModeLinear;
    s64 texels[3][2] = {};
    double weights[3][2] = {{1}, {1}, {1}};
    for (int axis = 0; axis < in.vector; axis++) {
      u32 bits = w.read(in.src(1 + axis), lane);
      double x = fetches_by_index ? double(s32(bits))
                                  : from_cell<float>(bits) *
                                        (t.sampling.normalizedCoords ? double(t.size[axis]) : 1);
      x = std::isnan(x) ? 0 : std::clamp(x, -0x1p40, 0x1p40);
      if (linear) x = std::floor((x - 0.5) * 256 + 0.5) / 256;  // weights have 8 fractional bits
      double below = std::floor(x);
      if (linear) weights[axis][0] = 1 - (weights[axis][1] = x - below);
      auto mode = t.resource.resType == cudaResourceTypeLinear ? cudaAddressModeBorder
                                                               : t.sampling.addressMode[axis];
      for (int k : {0, 1})
        texels[axis][k] =
            addressed(s64(below) + k, s64(t.size[axis]), mode, t.sampling.normalizedCoords);
    }

    double sum[4] = {};
    for (int corner = 0; corner < 8; corner++) {
      int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
      double weight = weights[0][i] * weights[1][j] * weights[2][k];
      if (weight == 0) continue;
      s64 x = texels[0][i], y = texels[1][j], z = texels[2][k];
      const u8* texel =
          storage->host(t.address + (z * t.size[1] + y) * t.pitch + x * texel_bytes(t.format));
      for (int c = 0; c < 4; c++)
        sum[c] +=
            weight * ((x | y | z) < 0 ? t.sampling.borderColor[c] : channel_value(t, texel, c));
    }
    for (int c = 0; c < 4; c++)
      w.write(in.op[c], lane,
              in.type.is_float() ? pack_float(sum[c], in.type, Round::nearest) : s64(sum[c]));
    if (in.dsts == 5) w.write(in.op[4], lane, true);
  });
  w.note_load();
}

enum OutOfRange { surface_trap, surface_clamp, surface_zero };

// Sources: the handle, x in bytes, y, z, and for a store in.vector values.
void access_surface(Warp& w, const Instruction& in, u32 mask) {
  for_lanes(mask, [&](int lane) {
    auto [t, storage] = object_of(w, in, lane);
    s64 bytes = s64(in.vector) * in.type.bytes, at[3];
    s64 last[3] = {s64(t.size[0] * texel_bytes(t.format)) - bytes, s64(t.size[1]) - 1,
                   s64(t.size[2]) - 1};
    bool inside = true;
    for (int axis = 0; axis < 3; axis++) {
      at[axis] = s32(w.read(in.src(1 + axis), lane));
      if (in.mode == surface_clamp) at[axis] = std::max<s64>(std::min(at[axis], last[axis]), 0);
      inside &= at[axis] >= 0 && at[axis] <= last[axis];
    }
    if (inside ? at[0] % bytes : in.mode == surface_trap)
      w.fault(lane, format("invalid surface access of %ld bytes at byte %ld of row %ld, slice %ld",
                           bytes, at[0], at[1], at[2]));
    u8* element = storage->host(t.address + (at[2] * t.size[1] + at[1]) * t.pitch + at[0]);
    for (int i = 0; i < in.vector; i++, element += in.type.bytes) {
      u64 value = in.dsts ? 0 : w.read(in.src(4 + i), lane);
      if (inside)
        in.dsts ? std::memcpy(&value, element, in.type.bytes)
                : std::memcpy(element, &value, in.type.bytes);
      if (in.dsts) w.write(in.op[i], lane, value);
    }
  });
  in.dsts ? w.note_load() : w.note_change();
}

void decode_surface(Decoder& d) {
  Instruction& in = d.in;
  d.need({"b"});
  int dimensions = 1 + d.need({"1d", "2d", "3d"});
  in.mode = d.need({"trap", "clamp", "zero"});
  in.vector = 1 << (d.take_one_of({"v2", "v4"}) + 1);
  in.type = d.take_type();
  bool loads = d.name == "suld";
  const Argument &where = d.arg(loads), &values = d.arg(!loads);
  for (int i = 0; loads && i < in.vector; i++) d.dst(values.item(i), in.type);
  d.src(where.item(0), u64_type);
  for (int axis = 0; axis < 3; axis++)
    axis < dimensions ? d.src(where.item(1).item(axis), s32_type) : d.src(0, s32_type);
  for (int i = 0; !loads && i < in.vector; i++) d.src(values.item(i), in.type);
  in.run = access_surface;
}

}  // namespace

std::map<u64, Texture>& textures() {
  static auto* all = new std::map<u64, Texture>;
  return *all;
}

bool decode_texture(Decoder& d) {
  if (d.name == "suld" || d.name == "sust") return decode_surface(d), true;
  if (d.name != "tex") return false;
  Instruction& in = d.in;
  in.vector = 1 + d.need({"1d", "2d", "3d"});
  d.need({"v4"});
  bool has_level = d.take("level");  // without mipmaps, every level is level 0
  require(d.args.size() == 2u + has_level);
  in.type = d.take_type(), in.from = d.take_type();
  bool reports_residency = d.arg(0).length() == 2;
  const Argument& results = reports_residency ? d.arg(0).item(0) : d.arg(0);
  for (int c = 0; c < 4; c++) d.dst(results.item(c), in.type);
  if (reports_residency) d.dst(d.arg(0).item(1), pred_type);
  d.src(d.arg(1).item(0), u64_type);
  for (int axis = 0; axis < in.vector; axis++) d.src(d.arg(1).item(1).item(axis), in.from);
  in.run = fetch;
  return true;
}

}  // namespace emulator
