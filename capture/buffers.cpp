#include "capture/buffers.hpp"

#include <algorithm>

namespace run {

void Buffers::add(Buffer buffer) {
  if (buffer.begin == 0 || buffer.bytes == 0) return;
  // A buffer that overlaps the new one must have been freed by a call that is not intercepted.
  for (auto old = live_.lower_bound(buffer.begin + buffer.bytes); old != live_.begin();) {
    const Buffer& below = std::prev(old)->second;
    if (below.begin + below.bytes <= buffer.begin) break;
    remove(below.begin);
  }
  buffer.number = ++allocations_;
  buffer.launches_before = launches_;
  if (!buffer.name.empty()) buffer.aliases[buffer.name] = buffer.begin;
  live_.emplace(buffer.begin, std::move(buffer));
}

Buffer* Buffers::starting_at(u64 begin) {
  const auto found = live_.find(begin);
  return found == live_.end() ? nullptr : &found->second;
}

void Buffers::remove(u64 begin) {
  const auto node = live_.extract(begin);
  if (node && node.mapped().launches_before != launches_)
    freed_.emplace_back(std::move(node.mapped())).last_launch = launches_;
}

std::vector<Buffer*> Buffers::live() {
  std::vector<Buffer*> all;
  for (auto& [begin, buffer] : live_) all.push_back(&buffer);
  return all;
}

void Buffers::forget_frame() {
  freed_.clear();
  for (auto& [begin, buffer] : live_) {
    buffer.is_written = buffer.is_read_back = false;
    buffer.contents.reset();
  }
  std::erase_if(texels_, [&](const auto& object) {
    return !textures_.contains(object.first) && !surfaces_.contains(object.first);
  });
  textures_have_changed_ = true;  // the next capture knows none
}

Buffer* Buffers::holding(u64 address) {
  const auto holds = [&](const Buffer& buffer) { return address - buffer.begin < buffer.bytes; };
  if (const auto after = live_.upper_bound(address);
      after != live_.begin() && holds(std::prev(after)->second))
    return &std::prev(after)->second;
  // A struct's pointers are read when it is freed, and their buffers may have been freed first.
  constexpr std::ptrdiff_t most_recent = 256;
  const auto end = freed_.rbegin() + std::min(std::ssize(freed_), most_recent);
  const auto freed = std::find_if(freed_.rbegin(), end, holds);
  return freed == end ? nullptr : &*freed;
}

void Buffers::add_texture(TextureObject object) {
  if (object.parts.empty()) return;
  const TextureLayout& first = object.parts[0];
  u64 begin = first.base;
  if (object.array != nullptr) {
    // The array of a graphics resource is never seen to be freed, and may come back resized.
    u64& known = arrays_[object.array];
    if (const Buffer* old = starting_at(known); old == nullptr || old->bytes != object.bytes) {
      remove(known);
      known = next_array_;
      add({.begin = known, .bytes = object.bytes, .array = object.finest});
      next_array_ += ptx::round_up(object.bytes, 1 << 20);
    }
    begin = known;
    for (TextureLayout& part : object.parts) part.base += begin;
  }
  Buffer* const buffer = holding(begin);
  if (buffer == nullptr) return;
  const bool is_surface = first.part == TextureLayout::surface_part;
  if (!is_surface || !buffer->is_texture) buffer->traits = first.traits();
  (is_surface ? buffer->is_surface : buffer->is_texture) = true;
  if (is_surface) buffer->surface = first;
  texels_[first.handle] = begin;
  (is_surface ? surfaces_ : textures_)[first.handle] = object.parts;
  textures_have_changed_ = true;
}

void Buffers::remove_texture(u64 handle) { textures_have_changed_ |= textures_.erase(handle) != 0; }
void Buffers::remove_surface(u64 handle) { textures_have_changed_ |= surfaces_.erase(handle) != 0; }

MipmapLevel Buffers::level_of(const void* array) const {
  const auto found = levels_.find(array);
  return found == levels_.end() ? MipmapLevel{} : found->second;
}

u64 Buffers::forget_array(const void* array) {
  std::erase_if(levels_, [&](const auto& level) { return level.second.mipmap == array; });
  const auto node = arrays_.extract(array);
  return node ? node.mapped() : 0;
}

std::optional<std::vector<TextureLayout>> Buffers::changed_textures() {
  if (!std::exchange(textures_have_changed_, false)) return {};
  return texture_table();
}

std::vector<TextureLayout> Buffers::texture_table() const {
  std::vector<TextureLayout> all;
  for (const auto* objects : {&textures_, &surfaces_}) {
    for (const auto& [handle, parts] : *objects) all.insert(all.end(), parts.begin(), parts.end());
  }
  return make_texture_table(all);
}

void Buffers::tag(const Tag& tag) {
  Buffer* const buffer = holding(tag.begin);
  if (buffer == nullptr) return;
  std::erase_if(buffer->tags,
                [&](const Tag& old) { return old.begin == tag.begin && old.bytes == tag.bytes; });
  buffer->tags.push_back(tag);
  buffer->aliases[tag.name] = tag.begin;
}

void Buffers::tag_texture(const std::string& name, u64 handle) {
  if (!textures_.contains(handle)) return;
  const u64 base = texels_.at(handle);
  if (const Buffer* buffer = holding(base);
      buffer != nullptr && (buffer->array != nullptr || buffer->tags.empty()))
    tag({name, base, buffer->begin + buffer->bytes - base});
}

void Buffers::claim(std::span<const u8> value, const std::vector<Field>& fields,
                    const NameSource& source) {
  constexpr size_t most_claims = 256;
  for (const Field& field : fields) {
    if (field.offset + 8 > value.size()) continue;
    u64 address = ptx::load_as<u64>(&value[field.offset]);
    if (field.type != Field::pointer && texels_.contains(address)) address = texels_[address];
    Buffer* const buffer = holding(address);
    if (buffer == nullptr || buffer->claims.size() == most_claims) continue;
    const Buffer::Claim claim{field.name, source, field.points_to_floats};
    Buffer::Claim& kept = buffer->claims.try_emplace(address, claim).first->second;
    if (source.rank > kept.source.rank) kept = claim;
    buffer->aliases[field.name] = address;
    if (!field.beyond.empty() && buffer->array == nullptr)
      buffer->structs.try_emplace(address, field.beyond, source);
  }
}

bool Buffers::holds_pointer(std::span<const u8> value) {
  for (size_t offset = 0; offset + 8 <= value.size(); offset += 8) {
    const u64 word = ptx::load_as<u64>(&value[offset]);
    if (texels_.contains(word) || holding(word) != nullptr) return true;
  }
  return false;
}

Buffer* Buffers::reached_by(u64& pointer) {
  if (const auto object = texels_.find(pointer); object != texels_.end()) pointer = object->second;
  Buffer* const buffer = holding(pointer);
  return buffer != nullptr && starting_at(buffer->begin) == buffer ? buffer : nullptr;
}

u64 Buffers::address_of(const void* array) const {
  const auto known = arrays_.find(array);
  return known == arrays_.end() ? 0 : known->second;
}

std::vector<const Buffer*> Buffers::of_launches(u64 first, u64 last) const {
  std::vector<const Buffer*> all;
  for (const Buffer& buffer : freed_) all.push_back(&buffer);
  for (const auto& [begin, buffer] : live_) all.push_back(&buffer);
  std::erase_if(all, [&](const Buffer* buffer) {
    return buffer->launches_before >= std::min(last, launches_) || buffer->last_launch < first;
  });
  std::sort(all.begin(), all.end(),
            [](const Buffer* a, const Buffer* b) { return a->number < b->number; });
  return all;
}

}  // namespace run
