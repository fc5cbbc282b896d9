#include "capture/source_tokens.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <optional>

#include "capture/instrument/statements.hpp"

namespace run {
namespace {

using instrument::is_one_of;

bool is_in_identifier(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

}  // namespace

bool is_identifier(const std::string& token) {
  return is_in_identifier(token[0]) && std::isdigit(static_cast<unsigned char>(token[0])) == 0;
}

Tokens tokens_of(std::string text) {
  std::erase(text, '\r');
  for (size_t at = 0; (at = text.find("\\\n", at)) != std::string::npos;) text.erase(at, 2);
  Tokens tokens;
  std::optional<size_t> directive;  // index of the first token of the directive being read
  for (size_t i = 0, end = 0; i < text.size(); i = end) {
    const auto past = [&](std::string_view mark) {
      return std::min(text.find(mark, i + 2), text.size()) + mark.size();
    };
    end = i + 1;
    if (text.compare(i, 2, "//") == 0) {
      end = past("\n") - 1;
    } else if (text.compare(i, 2, "/*") == 0) {
      end = past("*/");
    } else if (text[i] == '\n' && directive) {
      const Tokens words(tokens.begin() + static_cast<long>(*directive), tokens.end());
      tokens.resize(*std::exchange(directive, {}));
      tokens.push_back('#' + (words.size() > 1 ? words[1] : "") +
                       (words == Tokens{"#", "if", "0"} ? "0" : ""));
    } else if (std::isspace(static_cast<unsigned char>(text[i])) == 0) {
      if (text[i] == '#' && !directive) directive = tokens.size();
      if (text[i] == '"' || text[i] == '\'') {
        while (end < text.size() && text[end] != text[i] && text[end] != '\n')
          end += text[end] == '\\' ? 2 : 1;
        end += end < text.size() && text[end] == text[i] ? 1 : 0;
      }
      while (is_in_identifier(text[i]) && end < text.size() && is_in_identifier(text[end])) ++end;
      if (text.compare(i, 2, "::") == 0) ++end;
      tokens.push_back(text.substr(i, end - i));
    }
  }
  return tokens;
}

int nesting_change(const std::string& token, bool counts_angles) {
  if (counts_angles && (token == "<" || token == ">")) return token == "<" ? 1 : -1;
  return is_one_of(token, {"(", "[", "{"}) ? 1 : is_one_of(token, {")", "]", "}"}) ? -1 : 0;
}

std::string source_from(const dvrprof::SourceLocation& start, size_t lines) {
  std::ifstream file(start.file);
  std::string text, line;
  for (size_t number = 1; number < start.line + lines && std::getline(file, line); ++number) {
    if (number >= start.line) text += line + '\n';
  }
  return text;
}

Tokens names_in_lambda(const dvrprof::SourceLocation& function, unsigned number) {
  constexpr size_t most_lines = 4000;
  const Tokens tokens = tokens_of(source_from(function, most_lines));
  // Only a lambda has a word after a bracket: __device__, __host__, or a macro for them.
  const auto is_extended = [](const std::string& bracket, const std::string& word) {
    return bracket == "]" && is_identifier(word) &&
           !is_one_of(word, {"mutable", "noexcept", "and", "or"});
  };
  auto at = tokens.begin();
  while ((at = std::adjacent_find(at, tokens.end(), is_extended)) != tokens.end() && --number != 0)
    ++at;
  if (at == tokens.end()) return {};
  while (at != tokens.begin() && *at != "[") --at;

  Tokens names;
  for (int depth = 0; ++at != tokens.end();) {
    if (*at == "}" && depth == 1) break;
    depth += *at == "{" ? 1 : *at == "}" ? -1 : 0;
    const bool is_member = at[-1] == "." || at[-1] == "::" || (at[-1] == ">" && at[-2] == "-");
    if (is_identifier(*at) && !is_member && std::ranges::count(names, *at) == 0)
      names.push_back(*at);
  }
  return names;
}

}  // namespace run
