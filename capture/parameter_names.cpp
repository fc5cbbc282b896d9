#include "capture/parameter_names.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>

#include "capture/instrument/statements.hpp"
#include "capture/kernel_name.hpp"
#include "capture/source_tokens.hpp"

namespace run {
namespace {

using instrument::is_one_of;

/// Expands a parenthesised list into one variant for each way through its #if branches.
class Variants {
 public:
  /// The list's parenthesis is at token `begin`, or after the #if lines that start there.
  Variants(const Tokens& tokens, size_t begin) : tokens_(tokens) { follow(begin, 0, {}); }

  /// The possible lists. Empty if there are too many, or one is never closed.
  std::vector<Tokens> lists() const { return is_sound_ ? lists_ : std::vector<Tokens>(); }

 private:
  /// The #elif, #else or #endif that ends the branch which begins at `i`.
  size_t end_of_branch(size_t i) const {
    for (int depth = 0; ++i < tokens_.size();) {
      if (depth == 0 && (tokens_[i].starts_with("#el") || tokens_[i] == "#endif")) break;
      depth += tokens_[i].starts_with("#if") ? 1 : tokens_[i] == "#endif" ? -1 : 0;
    }
    return i;
  }

  void follow(size_t i, int depth, Tokens list) {
    constexpr size_t most_variants = 4096;
    for (; i < tokens_.size() && is_sound_ && lists_.size() < most_variants; ++i) {
      const std::string& token = tokens_[i];
      if (token.starts_with("#if")) {
        // Recurse into each #if and #elif branch. This call then takes the #else, or no branch.
        for (; i < tokens_.size() && !is_one_of(tokens_[i], {"#else", "#endif"});
             i = end_of_branch(i))
          if (tokens_[i] != "#if0") follow(i + 1, depth, list);
      } else if (token.starts_with("#el")) {
        while (i < tokens_.size() && tokens_[i] != "#endif") i = end_of_branch(i);
      } else if (token == "#include") {
        list.emplace_back("INCLUDED");  // read as a macro, which may be any parameters
      } else if (token[0] != '#') {
        if (depth == 0 && token != "(") break;
        depth += nesting_change(token, false);
        if (depth == 0) return lists_.emplace_back(list.begin() + 1, list.end()), void();
        list.push_back(token);
      }
    }
    is_sound_ = false;
  }

  const Tokens& tokens_;
  std::vector<Tokens> lists_;
  bool is_sound_ = true;
};

/// A parameter as it is written, or a macro.
struct Written {
  bool is_macro = false;  ///< A macro may stand for any number of parameters.
  std::string name;
  /// The words of its type, if that is a built-in type or a CUDA vector. Otherwise empty.
  std::multiset<std::string> type;
  int pointers = 0;

  /// Whether this can match `actual`, from the signature. A typedef may hide any type and pointers.
  bool may_be(const Written& actual) const {
    return type.empty() ? pointers <= actual.pointers
                        : type == actual.type && pointers == actual.pointers;
  }
};

bool looks_like_macro(const std::string& word) {
  return word.size() > 2 && std::none_of(word.begin(), word.end(),
                                         [](unsigned char c) { return std::islower(c) != 0; });
}

bool is_vector_type(const std::string& word) {
  const std::string element =
      word.substr(word[0] == 'u' ? 1 : 0, word.size() - (word[0] == 'u' ? 2 : 1));
  return word.back() >= '1' && word.back() <= '4' &&
         is_one_of(element, {"char", "short", "int", "long", "longlong", "float", "double"});
}

/// `float (*rows)[4]` becomes `float *rows [4]`, which has as many levels.
Tokens without_grouping(Tokens tokens) {
  const Tokens start = {"(", "*"}, end = {")", "["};
  const auto open = std::search(tokens.begin(), tokens.end(), start.begin(), start.end());
  const auto close = std::search(open, tokens.end(), end.begin(), end.end());
  if (close == tokens.end()) return tokens;
  tokens.erase(close);
  tokens.erase(open);
  return tokens;
}

/// Parses the tokens between two commas. Adds the parameter, and any macro before or after it.
void add_item(const Tokens& given, std::vector<Written>& list) {
  const Tokens tokens = without_grouping(given);
  Written item;
  Tokens words;  // the identifiers, but for keywords, namespaces and what is nested
  bool ends_with_word = false, has_call = false;
  for (size_t i = 0, depth = 0; i < tokens.size() && (depth != 0 || tokens[i] != "="); ++i) {
    const std::string& token = tokens[i];
    const bool is_nested = depth != 0;
    depth += nesting_change(token, true);
    if (is_nested) continue;
    const bool is_attribute = i + 1 < tokens.size() && tokens[i + 1] == "[" && token == "[";
    if (token == "*" || token == "&" || (token == "[" && !is_attribute)) ++item.pointers;
    has_call |= token == "(";
    if (token == "::" && !words.empty() && i != 0 &&
        (tokens[i - 1] == words.back() || tokens[i - 1] == ">"))
      words.pop_back();
    if (token == "*" || token == "&") ends_with_word = false;
    if (!is_identifier(token) ||
        is_one_of(token, {"const", "volatile", "restrict", "__restrict", "__restrict__", "struct",
                          "class", "enum", "union", "typename", "__grid_constant__"})) {
      continue;
    }
    const bool is_type = is_one_of(token, {"void", "bool", "char", "short", "int", "long", "signed",
                                           "unsigned", "float", "double"}) ||
                         (item.type.empty() && words.empty() && is_vector_type(token));
    is_type ? static_cast<void>(item.type.insert(token)) : words.push_back(token);
    ends_with_word = !is_type;
  }
  // Normalise integer types, so that `unsigned` equals `unsigned int`, and `signed int` `int`.
  if (item.type.contains("unsigned") || item.type.contains("signed") ||
      item.type.contains("short") || item.type.contains("long")) {
    if (!item.type.contains("char") && !item.type.contains("int")) item.type.insert("int");
    if (!item.type.contains("char")) item.type.erase("signed");
  }

  // A type's name and the parameter's are expected. Any further word is a macro.
  const size_t expected = item.type.empty() ? 2 : 1;
  const auto ends_in_macro = [&] {
    return words.size() > expected && looks_like_macro(words.back());
  };
  const bool has_macro_after = ends_with_word && ends_in_macro();
  while (ends_with_word && ends_in_macro()) words.pop_back();
  const bool has_macro_before = words.size() > expected && words[0] == tokens[0];
  const bool has_unknown_words =
      words.size() > expected &&
      std::count_if(words.begin(), words.end() - 1, [](const auto& word) {
        return !looks_like_macro(word);
      }) >= static_cast<long>(expected);
  if (has_call || has_unknown_words ||
      (words.size() < expected && item.type.empty() && item.pointers == 0))
    return list.push_back({.is_macro = true});
  if (words.size() > expected) item.type.clear();  // the macro may be a part of the type
  if (ends_with_word && words.size() >= expected) item.name = words.back();
  if (has_macro_before) list.push_back({.is_macro = true});
  list.push_back(item);
  if (has_macro_after) list.push_back({.is_macro = true});
}

std::vector<Tokens> split_at_commas(const Tokens& list) {
  std::vector<Tokens> items(1);
  int depth = 0;
  for (const std::string& token : list) {
    depth += nesting_change(token, true);
    token == "," && depth == 0 ? static_cast<void>(items.emplace_back())
                               : items.back().push_back(token);
  }
  return items;
}

/// The types of the kernel's parameters, as far as its name gives them: extern "C" gives none.
std::vector<std::optional<Written>> actual_parameters(const std::string& signature, size_t count) {
  std::vector<std::optional<Written>> actual(count);
  const Tokens tokens = tokens_of(signature);
  if (tokens.empty() || tokens.back() != ")") return actual;
  auto open = tokens.end() - 1;
  for (int depth = -1; depth != 0 && open != tokens.begin();)
    depth += nesting_change(*--open, false);
  const std::vector<Tokens> items = split_at_commas({open + 1, tokens.end() - 1});
  for (size_t i = 0; items.size() == count && i < count; ++i) {
    Tokens named = items[i];
    named.emplace_back("name");
    std::vector<Written> read;
    add_item(named, read);
    if (read.size() == 1 && !read[0].is_macro) actual[i] = read[0];
  }
  return actual;
}

/// Matches the `written` list with the kernel's types, and adds each parameter's possible names.
void add_possible_names(const std::vector<Written>& written,
                        const std::vector<std::optional<Written>>& actual,
                        std::vector<std::set<std::string>>& names) {
  // Whether the items from `w` on can be the parameters from `a` on. Each pair is visited once.
  std::map<std::pair<size_t, size_t>, bool> known;
  const auto fits = [&](const auto& self, size_t w, size_t a) -> bool {
    if (w == written.size()) return a == actual.size();
    if (known.contains({w, a})) return known[{w, a}];
    const Written& item = written[w];
    bool takes_one = false;
    if (a < actual.size()) {
      const std::optional<Written>& parameter = actual[a];
      takes_one = item.is_macro
                      ? self(self, w, a + 1)
                      : (!parameter || item.may_be(*parameter)) && self(self, w + 1, a + 1);
    }
    if (takes_one) names[a].insert(item.name);
    const bool takes_none = item.is_macro && self(self, w + 1, a);
    return known[{w, a}] = takes_one || takes_none;
  };
  fits(fits, 0, 0);
}

/// The kernel's name without namespaces, template arguments or parameters.
std::string bare_name(const std::string& signature) {
  std::string name = short_name(signature);
  name = name.substr(0, name.find('<'));
  return name.substr(name.find_last_of(": ") + 1);
}

}  // namespace

std::vector<std::string> parameter_names(const dvrprof::SourceLocation& start,
                                         const std::string& signature, size_t count) {
  constexpr size_t most_lines = 400;
  // Look for the kernel's name only on the first line. A later match is a launch or another kernel.
  const Tokens tokens = tokens_of(source_from(start, most_lines));
  const size_t first_tokens = std::min(tokens_of(source_from(start, 1)).size(), tokens.size());
  const std::vector<std::optional<Written>> actual = actual_parameters(signature, count);
  std::vector<std::set<std::string>> possible(count);
  const std::string kernel = bare_name(signature);
  for (size_t i = 0; i < first_tokens; ++i) {
    if (tokens[i] != kernel) continue;
    for (const Tokens& list : Variants(tokens, i + 1).lists()) {
      std::vector<Written> written;
      for (const Tokens& item : split_at_commas(list)) add_item(item, written);
      add_possible_names(written, actual, possible);
    }
  }
  std::vector<std::string> names;
  for (const std::set<std::string>& candidates : possible)
    names.push_back(candidates.size() == 1 ? *candidates.begin() : "");
  return names;
}

}  // namespace run
