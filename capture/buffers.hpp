// The program's buffers and textures, and the names that they get from what points into them.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "capture/names.hpp"
#include "dvrprof/session/live_tags.hpp"

namespace run {

/// Where a name came from.
struct NameSource {
  static constexpr size_t indirect = 1;  ///< The rank of a pointer in device memory.

  std::string kernel;        ///< Empty for a variable.
  size_t rank;               ///< The highest wins. A larger kernel is more likely the renderer.
  bool is_numbered = false;  ///< The name is only a parameter's number.
};

/// One allocation, variable or CUDA array.
struct Buffer {
  struct Claim {
    std::string name;
    NameSource source;
    bool holds_floats;
  };

  u64 begin, bytes;
  u64 row_bytes = 0, pitch = 0;  ///< Of a pitched allocation.
  std::string name{};            ///< Of a variable.
  u32 number = 0;                ///< Counts the allocations from 1.
  u64 launches_before = 0;       ///< Those that were recorded before it existed.
  bool is_array = false, is_texture = false;
  bool in_host = false;  ///< See Tag.
  TextureTraits traits{};
  std::map<u64, Claim> claims{};         ///< By address. Each names the bytes up to the next.
  std::map<std::string, u64> aliases{};  ///< Each name that it has had, with its address.
  std::vector<Tag> tags{};               ///< The program's own.
  /// By address: values in it that hold further pointers.
  std::map<u64, std::pair<std::vector<Field>, NameSource>> structs{};
};

class Buffers {
 public:
  void add(Buffer buffer);
  /// The buffer that begins there, or null.
  Buffer* starting_at(u64 begin);
  void remove(u64 begin);
  std::vector<Buffer*> live();

  void add_texture(TaggedTexture texture);
  void remove_texture(u64 handle);
  void remove_array(const void* array);
  /// See make_texture_table(). Empty if the textures are as they were at the last call.
  std::optional<std::vector<TextureLayout>> changed_textures();

  void tag(const Tag& tag);
  void tag_texture(const std::string& name, u64 handle);

  /// Names what the fields of a value point to.
  void claim(std::span<const u8> value, const std::vector<Field>& fields, const NameSource& source);
  bool holds_pointer(std::span<const u8> value);
  void count_recorded_launch() { ++launches_; }

  /// Of all buffers that existed during a recorded launch, in the order of their allocation.
  std::vector<const Buffer*> of_frame() const;

 private:
  /// If no live buffer holds it, the one that did last.
  Buffer* holding(u64 address);

  std::map<u64, Buffer> live_;
  std::deque<Buffer> freed_;
  std::map<u64, TextureLayout> textures_;
  std::map<u64, u64> texels_;          ///< The address of each texture object there has been.
  std::map<const void*, u64> arrays_;  ///< Their made-up addresses.
  u64 next_array_ = address_limit / 4;
  bool textures_have_changed_ = false;
  u32 allocations_ = 0;
  u64 launches_ = 0;
};

}  // namespace run
