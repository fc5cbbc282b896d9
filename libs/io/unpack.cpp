#include "io/unpack.hpp"

#include <lz4.h>

#include <algorithm>

#include "io/words.hpp"

namespace io {
namespace {

/// Decompresses one stream from the front of `packed`, and appends it to `out`, which may grow to
/// `end` bytes.
Unpacked unpack_stream(Packing packing, std::string_view& packed, std::size_t end,
                       std::string& out) {
  const std::unique_ptr<Decompressor> stream = Decompressor::make(packing);
  while (stream->state() == Decompressor::State::running) {
    const std::size_t size = out.size(), left = packed.size();
    // Room for one byte beyond the limit reveals a stream that is too long.
    const auto room = static_cast<unsigned>(std::min<std::size_t>(end - size + 1, 1 << 16));
    out.resize(size + room);
    const std::size_t made = stream->run(packed, &out[size], room);
    out.resize(std::min(size + made, end));
    if (size + made > end) return Unpacked::too_long;
    if (made == 0 && packed.size() == left && stream->state() == Decompressor::State::running)
      return Unpacked::truncated;
  }
  return stream->state() == Decompressor::State::ended ? Unpacked::whole : Unpacked::damaged;
}

Unpacked unpack_lz4_block(std::string_view packed, std::size_t most, std::string& out) {
  constexpr std::size_t best_ratio = 255;
  const std::size_t size = out.size();
  const std::size_t room = std::min(most, packed.size() * best_ratio);
  if ((room | packed.size()) >> 31 != 0) return Unpacked::damaged;
  out.resize(size + room);
  const int made = LZ4_decompress_safe(packed.data(), &out[size], static_cast<int>(packed.size()),
                                       static_cast<int>(room));
  out.resize(size + std::max(made, 0));
  return made >= 0 ? Unpacked::whole : Unpacked::damaged;
}

}  // namespace

Unpacked unpack(Packing packing, std::string_view packed, std::size_t most, std::string& out) {
  if (packing == Packing::lz4_block) return unpack_lz4_block(packed, most, out);
  const std::string_view signature = packed.substr(0, 2);
  const std::size_t end = out.size() + most;
  Unpacked state = unpack_stream(packing, packed, end, out);
  while (state == Unpacked::whole && !packed.empty() && starts_with(packed, signature))
    state = unpack_stream(packing, packed, end, out);
  return state;
}

std::string describe(Unpacked problem, std::size_t most) {
  if (problem == Unpacked::too_long)
    return "inflates to more than the " + std::to_string(most) + " bytes that the header allows";
  return problem == Unpacked::truncated ? "is truncated" : "is damaged";
}

}  // namespace io
