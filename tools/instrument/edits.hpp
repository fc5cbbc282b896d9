#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace instrument {

/// Changes to a text, by their addresses in it. No line changes its number.
class Edits {
 public:
  /// Insertions at one address keep their order, and come before a replacement there.
  void insert(const char* where, std::string text) {
    edits_.push_back({{where, 0}, std::move(text)});
  }
  void replace(std::string_view old, std::string text) { edits_.push_back({old, std::move(text)}); }

  std::string apply(std::string_view text) {
    std::stable_sort(edits_.begin(), edits_.end(), [](const Edit& a, const Edit& b) {
      return std::pair(a.old.data(), a.old.size()) < std::pair(b.old.data(), b.old.size());
    });
    std::string result;
    const char* done = text.data();
    for (const Edit& edit : edits_) {
      result.append(done, edit.old.data()).append(edit.text);
      result.append(std::count(edit.old.begin(), edit.old.end(), '\n'), '\n');
      done = edit.old.data() + edit.old.size();
    }
    return result.append(done, text.data() + text.size());
  }

 private:
  struct Edit {
    std::string_view old;
    std::string text;
  };

  std::vector<Edit> edits_;
};

}  // namespace instrument
