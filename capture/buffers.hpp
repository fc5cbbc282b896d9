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

/// The origin of a buffer's name, which decides among competing names.
struct NameSource {
  static constexpr size_t indirect = 1;  ///< The rank of a pointer in device memory.

  std::string kernel;        ///< The kernel with that parameter. Empty for a device variable.
  size_t rank;               ///< The highest wins. Parameters of larger kernels rank higher.
  bool is_numbered = false;  ///< The name is only a parameter's number.
};

/// A host copy of a buffer or of a 2D CUDA array.
struct Picture {
  std::vector<u8> bytes;
  u64 row_bytes, pitch;  ///< In bytes. Both are 0 unless the buffer is pitched.
  bool holds_floats;
};

/// One allocation, variable or CUDA array.
struct Buffer {
  struct Claim {
    std::string name;
    NameSource source;
    bool holds_floats;
  };

  u64 begin, bytes;
  u64 row_bytes = 0, pitch = 0;  ///< Both 0 unless the allocation is pitched.
  std::string name{};            ///< Set only for a device variable.
  u32 number = 0;                ///< Counts the allocations from 1.
  /// The positions of the last recorded launches before it was allocated, and before it was freed.
  u64 launches_before = 0, last_launch = ~u64{0};
  const void* array = nullptr;  ///< The CUDA array; of a mipmapped one, its finest level.
  bool is_texture = false, is_surface = false;  ///< Whether it has had such an object.
  bool in_host = false;                         ///< The buffer is in pinned host memory.
  bool is_written = false;                      ///< A recorded launch may have stored to it.
  bool is_read_back = false;  ///< The host has copied or shown it since a launch was recorded.
  TextureTraits traits{};
  std::optional<TextureLayout> surface{};  ///< Of its last surface object.
  std::optional<Picture> contents{};       ///< A copy, if it may be the image.
  std::map<u64, Claim> claims{};           ///< By address. A name covers the bytes up to the next.
  std::map<std::string, u64> aliases{};    ///< Each name that it has had, with its address.
  std::vector<Tag> tags{};                 ///< From the program's calls of dvrprof::tag.
  /// The structs in this buffer that hold further pointers, by address.
  std::map<u64, std::pair<std::vector<Field>, NameSource>> structs{};
};

/// What a texture or surface object reads.
struct TextureObject {
  /// See TextureLayout::part. In a CUDA array, each `base` is an offset from the array's start.
  std::vector<TextureLayout> parts;
  const void* array = nullptr;   ///< The CUDA array or mipmapped array. Null for linear memory.
  const void* finest = nullptr;  ///< See Buffer::array.
  u64 bytes = 0;                 ///< Of the array, with all of its levels.
};

/// The mipmapped array that a CUDA array is a level of, or null.
struct MipmapLevel {
  const void* mipmap = nullptr;
  u32 number = 0;
};

class Buffers {
 public:
  void add(Buffer buffer);
  /// The live buffer that begins at that address, or null.
  Buffer* starting_at(u64 begin);
  void remove(u64 begin);
  std::vector<Buffer*> live();

  void add_texture(TextureObject object);
  void remove_texture(u64 handle);
  void remove_surface(u64 handle);
  void add_level(const void* array, MipmapLevel level) { levels_[array] = level; }
  MipmapLevel level_of(const void* array) const;
  /// Forgets a CUDA array or a mipmapped array. Returns its buffer's address for remove(), or 0.
  u64 forget_array(const void* array);
  bool have_textures_changed() const { return textures_have_changed_; }
  /// A table as from make_texture_table().
  std::vector<TextureLayout> texture_table() const;
  /// The same, or nothing if no texture changed since the last call.
  std::optional<std::vector<TextureLayout>> changed_textures();

  void tag(const Tag& tag);
  void tag_texture(const std::string& name, u64 handle);

  /// Gives each buffer that a field of `value` points to the name of that field.
  void claim(std::span<const u8> value, const std::vector<Field>& fields, const NameSource& source);
  bool holds_pointer(std::span<const u8> value);
  /// See FrameRange for the position.
  void note_recorded_launch(u64 position) { launches_ = position; }

  /// Forgets what the recorded launches and the host have done with the buffers, for the next
  /// frame.
  void forget_frame();

  /// The live buffer that an address, or a texture or surface object, leads into, or null. An
  /// object is replaced by the address of its texels.
  Buffer* reached_by(u64& pointer);
  /// The address that stands for a CUDA array, or 0 if it has had no texture or surface object.
  u64 address_of(const void* array) const;

  /// The buffers that existed during a recorded launch within the range of positions, in the order
  /// of their allocation.
  std::vector<const Buffer*> of_launches(u64 first, u64 last) const;

 private:
  /// The live buffer that holds the address, or else the last freed one that did.
  Buffer* holding(u64 address);

  std::map<u64, Buffer> live_;
  std::deque<Buffer> freed_;
  std::map<u64, std::vector<TextureLayout>> textures_, surfaces_;  ///< By handle.
  std::map<u64, u64> texels_;          ///< The texels' address, by texture or surface object.
  std::map<const void*, u64> arrays_;  ///< CUDA arrays have no address, so each gets one.
  std::map<const void*, MipmapLevel> levels_;
  u64 next_array_ = address_limit / 4;
  bool textures_have_changed_ = false;
  u32 allocations_ = 0;
  u64 launches_ = 0;
};

}  // namespace run
