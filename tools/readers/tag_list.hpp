// Builds the tags of a frame that is read from a file: named ranges that do not overlap.
#pragma once

#include <algorithm>
#include <dvrprof/session/tags.hpp>
#include <vector>

namespace tools {

using dvrprof::detail::Tag;

/// Adds a range, even if another has the same name. A buffer that was tagged again during a frame
/// has two ranges, so the limit on ranges is twice the limit on tags.
inline void add_tag(std::vector<Tag>& tags, const Tag& tag) {
  check_tag(tag);
  check_room(tag, tags.size() / 2);
  for (const Tag& other : tags) check_apart(tag, other);
  tags.push_back(tag);
}

/// Adds a tag, or moves the first one of that name. If it throws, nothing has changed.
inline void set_tag(std::vector<Tag>& tags, const Tag& tag) {
  const auto same = std::find_if(tags.begin(), tags.end(),
                                 [&](const Tag& other) { return other.name == tag.name; });
  if (same == tags.end()) {
    check_room(tag, tags.size());
    add_tag(tags, tag);
    return;
  }
  check_tag(tag);
  for (const Tag& other : tags) {
    if (&other != &*same) check_apart(tag, other);
  }
  *same = tag;
}

}  // namespace tools
