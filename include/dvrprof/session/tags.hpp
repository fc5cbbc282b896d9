#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "dvrprof/model/address_map.hpp"
#include "dvrprof/report/assemble.hpp"

namespace dvrprof::detail {

/// Named ranges that do not overlap, in the order in which their names first appeared.
class TagTable {
 public:
  /// Adds a tag, or moves the one of that name. If it throws, nothing has changed.
  void set(const Tag& tag) {
    const auto refuse = [&](const std::string& why) {
      return Error("dvrprof: cannot tag \"" + printable(tag.name) + "\": " + why);
    };
    if (tag.name.empty() || tag.name == untagged_name) throw refuse("choose another name");
    if (tag.begin == 0) throw refuse("the pointer is null; tag a buffer after allocating it");
    if (tag.bytes == 0 || tag.bytes > max_tag_bytes || tag.begin + tag.bytes < tag.begin) {
      throw refuse("the size must be from 1 to 2^44 bytes, not " + std::to_string(tag.bytes));
    }
    for (const Tag& other : tags_) {
      const u64 begin = std::max(tag.begin, other.begin);
      const u64 end = std::min(tag.begin + tag.bytes, other.begin + other.bytes);
      if (other.name == tag.name || begin >= end) continue;
      throw refuse("it overlaps \"" + printable(other.name) + "\" by " +
                   std::to_string(end - begin) +
                   " bytes; check the sizes, or call dvrprof::untag if that buffer was freed");
    }
    const auto same = find(tag.name);
    if (same != tags_.end()) {
      *same = tag;
    } else if (tags_.size() < max_tags) {
      tags_.push_back(tag);
    } else {
      throw refuse("there are " + std::to_string(max_tags) + " tags already");
    }
  }

  void erase(const std::string& name) {
    const auto same = find(name);
    if (same != tags_.end()) tags_.erase(same);
  }

  const std::vector<Tag>& all() const { return tags_; }

 private:
  std::vector<Tag>::iterator find(const std::string& name) {
    return std::find_if(tags_.begin(), tags_.end(),
                        [&](const Tag& tag) { return tag.name == name; });
  }

  std::vector<Tag> tags_;
};

}  // namespace dvrprof::detail
