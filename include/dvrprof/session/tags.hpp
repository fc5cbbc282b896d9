// The checks that every tag must pass.
#pragma once

#include <algorithm>
#include <string>

#include "dvrprof/detail/error.hpp"
#include "dvrprof/model/address_map.hpp"
#include "dvrprof/report/text.hpp"

namespace dvrprof::detail {

inline Error tag_error(const std::string& name, const std::string& why) {
  return Error("dvrprof: cannot tag \"" + printable(name) + "\": " + why);
}

/// The number of bytes by which the ranges of two tags overlap.
inline u64 overlap(const Tag& a, const Tag& b) {
  const u64 begin = std::max(a.begin, b.begin);
  const u64 end = std::min(a.begin + a.bytes, b.begin + b.bytes);
  return begin < end ? end - begin : 0;
}

inline void check_tag(const Tag& tag) {
  if (tag.name.empty() || tag.name == untagged_name)
    throw tag_error(tag.name, "choose another name");
  if (tag.begin == 0)
    throw tag_error(tag.name, "the pointer is null; tag a buffer after allocating it");
  if (tag.bytes == 0 || tag.bytes > max_tag_bytes || tag.begin + tag.bytes < tag.begin) {
    throw tag_error(tag.name,
                    "the size must be from 1 to 2^44 bytes, not " + std::to_string(tag.bytes));
  }
}

inline void check_apart(const Tag& tag, const Tag& other) {
  if (overlap(tag, other) == 0) return;
  throw tag_error(tag.name,
                  "it overlaps \"" + printable(other.name) + "\" by " +
                      std::to_string(overlap(tag, other)) +
                      " bytes; check the sizes, or call dvrprof::untag if that buffer was freed");
}

inline void check_room(const Tag& tag, std::size_t tags) {
  if (tags >= max_tags)
    throw tag_error(tag.name, "there are " + std::to_string(max_tags) + " tags already");
}

}  // namespace dvrprof::detail
