// The integer types and small helpers that the PTX library and its users share.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ptx {
inline namespace basics {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

constexpr int warp_size = 32;

constexpr u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }
constexpr u64 low_bits(u32 count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

/// Reads a T from memory of any alignment.
template <class T>
T load_as(const void* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <class T>
void store_as(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace basics

/// A C++ name as in the source. Any other name stays as it is.
std::string demangle(std::string_view name);

/// 86 for the compute capability "8.6".
u32 architecture_of(std::string capability);

/// What the library throws for input that it cannot read.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws unless the whole part lies within `bytes`.
std::string_view part_of(std::string_view bytes, u64 offset, u64 size);

/// Element `index` of the array that begins at `offset`. Throws unless it lies within `bytes`.
template <class T>
T element_of(std::string_view bytes, u64 offset, u64 index = 0) {
  return load_as<T>(part_of(bytes, offset + index * sizeof(T), sizeof(T)).data());
}

}  // namespace ptx
