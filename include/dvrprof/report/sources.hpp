// Checks that a source file on disk is still the text that a report's line numbers refer to.
//
// A report holds only a digest of each file, taken when the frame ends. If it lacks the digest, a
// changed file can still be detected when the hooks' expressions are not on their lines.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dvrprof/detail/crc32.hpp"
#include "dvrprof/report/data.hpp"
#include "dvrprof/report/expressions.hpp"

namespace dvrprof::detail {

/// In ReportData::sources, in place of a digest: the file was changed after the program was built.
constexpr const char* changed_since_build = "changed since the build";

/// The most bytes that are read of a source file. The rest is ignored.
constexpr std::size_t most_source_bytes = std::size_t{16} << 20;

inline std::string hexadecimal(u64 number, int digits = 16) {
  std::string text;
  while (digits-- != 0) text += "0123456789abcdef"[number >> 4 * digits & 15];
  return text;
}

/// Splits a file into lines, without any byte-order mark, and without LF or CRLF.
inline std::vector<std::string> lines_of_source(std::string_view bytes) {
  if (bytes.substr(0, 3) == "\xef\xbb\xbf") bytes.remove_prefix(3);
  std::vector<std::string> lines;
  for (std::size_t begin = 0, end = 0; begin < bytes.size(); begin = end + 1) {
    end = std::min(bytes.find('\n', begin), bytes.size());
    std::string& line = lines.emplace_back(bytes.substr(begin, end - begin));
    line.erase(line.find_last_not_of('\r') + 1);
  }
  return lines;
}

/// The CRC-32 of the lines, each with a line feed.
inline std::string digest_of_source(const std::vector<std::string>& lines) {
  u32 crc = 0;
  for (const std::string& line : lines) crc = crc32("\n", crc32(line, crc));
  return hexadecimal(crc, 8);
}

/// The lines of one file that a report names, each with the expressions of its hooks.
using NamedLines = std::map<u32, std::vector<std::string>>;

/// All lines that a report names, by the path of their file.
inline std::map<std::string, NamedLines> named_lines(const ReportData& report) {
  std::map<std::string, NamedLines> files;
  const auto add = [&](const auto& place, const std::string& code) {
    for (const SourceLocation& caller : place.callers) files[caller.file][caller.line];
    std::vector<std::string>& expressions = files[place.file][place.line];
    if (report.code) return;  // With `dvrprof run`, `code` holds opcodes, not source text.
    for (const std::string& one : split_expressions(code)) expressions.push_back(one);
  };
  const auto add_sites = [&](const Breakdown& side) {
    for (const SiteReport& site : side.sites) add(site, site.code);
  };
  add_sites(report);
  if (report.textures) add_sites(*report.textures);
  if (report.local_memory) add_sites(*report.local_memory);
  for (const BranchReport& branch : report.branches) add(branch, branch.code);
  for (const LoopReport& loop : report.loops) files[loop.file][loop.line];
  for (std::size_t i = 0; report.code && i < report.code->lines.size(); ++i)
    add(report.code->lines[i], "");
  for (std::size_t i = 0; report.cost && i < report.cost->lines.size(); ++i)
    add(report.cost->lines[i], "");
  // Drop line 0, which means that the source line is unknown.
  for (auto& file : files) file.second.erase(0);
  return files;
}

/// A file's code with no comments and no white space. Lines within one pair of parentheses are
/// joined, since compilers differ in the line number that they give a multi-line macro call.
class BareCode {
 public:
  explicit BareCode(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      if (depth_ == 0) joined_.emplace_back();
      index_.push_back(joined_.size() - 1);
      append(line);
    }
  }

  /// Whether source line `line` could hold hooks with these expressions. A user's macro can hide a
  /// hook, so a call of one also fits. With `any_name_may_hide`, so does an expression that appears
  /// nowhere in the file.
  bool fits(u32 line, const std::vector<std::string>& expressions, bool any_name_may_hide) const {
    if (line > index_.size()) return false;
    const std::string& code = joined_[index_[line - 1]];
    // A line with no code cannot fit, except a #pragma: nvcc puts an unrolled loop's branch there.
    if (code.empty() || (code[0] == '#' && code.rfind("#pragma", 0) != 0)) return false;
    return std::all_of(expressions.begin(), expressions.end(), [&](const std::string& expression) {
      const std::string bare = BareCode({expression}).joined_[0];
      const auto has_it = [&](const std::string& text) {
        return text[0] != '#' && text.find(bare) != std::string::npos;
      };
      // Accept an expression with \x: it had bytes that are not UTF-8, and so cannot be compared.
      return has_it(code) || expression.find("\\x") != std::string::npos || calls_a_macro(code) ||
             (any_name_may_hide && std::none_of(joined_.begin(), joined_.end(), has_it));
    });
  }

 private:
  static bool is_in_name(char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
  }

  /// Whether the code calls a macro of the user's: its name ends in two capitals, or this file
  /// defines it.
  bool calls_a_macro(const std::string& code) const {
    for (std::size_t end = 0; (end = code.find('(', end + 1)) != std::string::npos;) {
      std::size_t begin = end;
      while (begin != 0 && is_in_name(code[begin - 1])) --begin;
      const std::string name = code.substr(begin, end - begin);
      if (name.size() < 2 || name.find("DVRPROF_") != std::string::npos) continue;
      const auto defines_it = [&](const std::string& text) {
        return text.rfind("#define" + name + '(', 0) == 0;
      };
      if (name.find_first_of("abcdefghijklmnopqrstuvwxyz", name.size() - 2) == std::string::npos &&
          name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string::npos)
        return true;
      if (std::any_of(joined_.begin(), joined_.end(), defines_it)) return true;
    }
    return false;
  }

  void append(const std::string& line) {
    char quote = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
      const char c = line[i], next = line[i + 1];
      if (in_comment_ ? c == '*' && next == '/' : quote == 0 && c == '/' && next == '*') {
        in_comment_ = !in_comment_;
        ++i;
        continue;
      }
      if (in_comment_ || c == ' ' || c == '\t') continue;
      if (quote == 0 && c == '/' && next == '/') return;
      if (c == '\\') {
        ++i;
        continue;
      }
      joined_.back() += c;
      const bool separates_digits = c == '\'' && i != 0 && is_in_name(line[i - 1]);
      if (quote != 0) {
        if (c == quote) quote = 0;
      } else if (c == '"' || (c == '\'' && !separates_digits)) {
        quote = c;
      } else {
        depth_ = std::max(0, depth_ + (c == '(' ? 1 : c == ')' ? -1 : 0));
      }
    }
  }

  std::vector<std::string> joined_;
  std::vector<std::size_t> index_;  ///< For each line, its element of `joined_`.
  int depth_ = 0;
  bool in_comment_ = false;
};

/// The first line in `named` that does not fit `code`, which shows that the file has changed; or 0.
inline u32 first_misfit(const BareCode& code, const NamedLines& named,
                        bool any_name_may_hide = false) {
  for (const auto& [line, expressions] : named) {
    if (!code.fits(line, expressions, any_name_may_hide)) return line;
  }
  return 0;
}

}  // namespace dvrprof::detail
