#include "tools/views/viewer/privacy.hpp"

#include <cctype>
#include <functional>

#include "tools/reports/line_names.hpp"

namespace tools {
namespace {

using dvrprof::detail::Json;
using Rewrite = std::function<std::string(const std::string&)>;

/// Applies `rewrite` to every string and every key in `json`.
void rewrite_texts(Json& json, const Rewrite& rewrite) {
  if (json.is_string()) json = rewrite(json.get<std::string>());
  if (!json.is_structured()) return;
  for (Json& member : json) rewrite_texts(member, rewrite);
  if (json.is_array()) return;
  Json renamed = Json::object();
  // Appending directly avoids the linear search for the key that operator[] would make.
  auto& members = renamed.get_ref<Json::object_t&>();
  members.reserve(json.size());
  for (auto& [key, value] : json.get_ref<Json::object_t&>())
    members.emplace_back(rewrite(key), std::move(value));
  json = std::move(renamed);
}

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || (c & 128) != 0 || c == '_' || c == '.';
}

/// Whether the slash at text[at] begins an absolute path, and not a division, a closing tag or a
/// URL.
bool begins_path(const std::string& text, std::size_t at) {
  if (text[at] != '/' || at + 1 == text.size() || text[at + 1] == ' ') return false;
  if (at == 0) return true;
  const char before = text[at - 1];
  if (before == ':') return text[at + 1] != '/' || text[at + 2] == '/';
  const bool follows_flag = at >= 2 && text[at - 2] == '-' && (at == 2 || text[at - 3] == ' ');
  return follows_flag || (!is_in_word(before) &&
                          std::string_view("/<~)]+-").find(before) == std::string_view::npos);
}

/// The index just past the path that starts at `begin`. A folder's name may have spaces, so the
/// path runs past the last slash before the next punctuation.
std::size_t end_of_path(const std::string& text, std::size_t begin) {
  std::size_t clause = text.size();
  for (const char* stop : {"\"", ": ", "; ", ", ", " /", ":/", ",/", "=/", "\n"})
    clause = std::min(clause, text.find(stop, begin));
  return std::min(clause, text.find_first_of(" :", text.rfind('/', clause - 1)));
}

/// Replaces each absolute path in `text` by name_of(path). Paths in `known` are matched exactly, so
/// they may hold any characters.
std::string rewrite_paths(const std::string& text, const std::set<std::string>& known,
                          const Rewrite& name_of) {
  std::string out;
  for (std::size_t at = 0; at < text.size();) {
    if (!begins_path(text, at)) {
      out += text[at++];
      continue;
    }
    // Searching backwards finds the longest known path, since a path sorts after its prefixes.
    const auto match = std::find_if(known.rbegin(), known.rend(), [&](const std::string& path) {
      return text.compare(at, path.size(), path) == 0;
    });
    const std::size_t end = match != known.rend() ? at + match->size() : end_of_path(text, at);
    out += name_of(text.substr(at, end - at));
    at = end;
  }
  return out;
}

/// Shortens each `file` in `json`, and blanks each `code`, which is source text. With `has_opcodes`
/// (reports of `dvrprof run`) an access's `code` is a PTX opcode, and stays; a branch's does not.
void hide_source(Json& json, const LineNames& names, bool has_opcodes) {
  if (!json.is_structured()) return;
  for (const auto& member : json.items()) {
    Json& value = member.value();
    if (value.is_string() && member.key() == "file") value = names.file(value);
    if (value.is_string() && member.key() == "code" && !has_opcodes) value = "";
    if (member.key() != "labels" && member.key() != "left_out" && member.key() != "timelines")
      hide_source(value, names, has_opcodes && member.key() != "branches");
  }
}

void hide_source(Json& json, const ReportData& report) {
  const LineNames names(report);
  hide_source(json, names, report.code.has_value());
  for (Json& file : json["files"]) file["path"] = file["name"];
  // A warning about a hook begins with its file and line.
  rewrite_texts(json["warnings"], [&](const std::string& warning) {
    for (const auto& [path, name] : names.files()) {
      if (warning.rfind(path + ':', 0) == 0) return name + warning.substr(path.size());
    }
    return warning;
  });
}

}  // namespace

void make_private(Json& page, const std::vector<NamedReport>& reports) {
  std::set<std::string> known, found;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    hide_source(page["reports"][i], reports[i].report);
    if (reports[i].name[0] == '/') known.insert(reports[i].name);
  }
  rewrite_texts(page, [&](const std::string& text) {
    return rewrite_paths(text, known,
                         [&](const std::string& path) { return *found.insert(path).first; });
  });
  const std::map<std::string, std::string> names = short_paths(found);
  rewrite_texts(page, [&](const std::string& text) {
    return rewrite_paths(text, known, [&](const std::string& path) { return names.at(path); });
  });
}

}  // namespace tools
