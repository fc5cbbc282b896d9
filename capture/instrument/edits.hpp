#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace instrument {

/// Insertions and replacements in a text, placed by pointers into it. Line numbers are kept.
class Edits {
 public:
  /// Insertions at one address keep their order, and come before a replacement there.
  void insert(const char* where, std::string text) {
    edits_.push_back({where, where, std::move(text)});
  }
  void replace(std::string_view old, std::string text) {
    edits_.push_back({&old.front(), &old.back() + 1, std::move(text)});
  }

  std::string apply(std::string_view text) {
    std::stable_sort(edits_.begin(), edits_.end(), [](const Edit& a, const Edit& b) {
      return std::pair(a.begin, a.end) < std::pair(b.begin, b.end);
    });
    std::string result;
    const char* done = text.data();
    for (const Edit& edit : edits_) {
      result.append(done, edit.begin).append(edit.text);
      result.append(std::count(edit.begin, edit.end, '\n'), '\n');
      done = edit.end;
    }
    return result.append(done, text.data() + text.size());
  }

 private:
  struct Edit {
    const char *begin, *end;
    std::string text;
  };

  std::vector<Edit> edits_;
};

}  // namespace instrument
