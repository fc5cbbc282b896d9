#include "tools/run/library/names.hpp"

#include <cctype>
#include <fstream>

#include "tools/import/kernel_name.hpp"
#include "tools/run/library/debug_info.hpp"

namespace run {
namespace {

bool is_in_identifier(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c < 0;
}

/// Some lines from `start` on, with no comments.
std::string source_from(const dvrprof::SourceLocation& start) {
  constexpr u32 most_lines = 100;
  std::ifstream file(start.file);
  std::string text, line;
  for (u32 number = 1; number < start.line + most_lines && std::getline(file, line); ++number) {
    if (number >= start.line) text += line.substr(0, line.find("//")) + ' ';
  }
  for (size_t begin = 0; (begin = text.find("/*", begin)) != std::string::npos;)
    text.replace(begin, std::min(text.find("*/", begin), text.size()) + 2 - begin, " ");
  return text;
}

/// The last identifier of each declaration in the list that follows `function`, or "" if it has
/// none after its last star.
std::vector<std::string> names_in_declaration(const std::string& text,
                                              const std::string& function) {
  size_t i = 0;
  do {
    i = text.find(function, i);
    if (i == std::string::npos) return {};
    i = text.find_first_not_of(" \t\r", i + function.size());
  } while (i != std::string::npos && text[i] != '(');
  std::vector<std::string> names(1);
  bool has_ended = false;  // what follows is an array's size or a default value
  for (int depth = 0; i < text.size(); ++i) {
    const char c = text[i];
    depth += c == '(' || c == '<' || c == '{' ? 1 : c == ')' || c == '>' || c == '}' ? -1 : 0;
    if (depth == 0) return names;
    has_ended |= c == '[' || c == '=';
    if (c == ',' && depth == 1) {
      names.emplace_back();
      has_ended = false;
    } else if (!has_ended) {
      if (c == '*' || (is_in_identifier(c) && !is_in_identifier(text[i - 1]))) names.back().clear();
      if (is_in_identifier(c)) names.back() += c;
    }
  }
  return {};
}

/// Without its namespaces and template arguments.
std::string bare_name(const std::string& mangled) {
  std::string name = tools::short_name(ptx::demangle(mangled));
  name = name.substr(0, name.find('<'));
  return name.substr(name.find_last_of(": ") + 1);
}

/// With no type to go by, any eight bytes may be a pointer.
std::vector<Field> fields_by_offset(const std::string& name, u64 bytes) {
  std::vector<Field> fields;
  for (u64 offset = 0; offset + 8 <= bytes; offset += 8)
    fields.push_back({offset, bytes == 8 ? name : name + '+' + std::to_string(offset)});
  return fields;
}

}  // namespace

std::vector<Parameter> describe_parameters(const Kernel& kernel,
                                           const instrument::KernelFacts& facts) {
  const size_t count = facts.parameters.size();
  DeclaredFunction declared = function_in_debug_info(kernel.stub);
  if (declared.parameters.size() != count) declared.parameters.clear();
  // nvcc renames the parameters of a kernel that is no template before the host compiler sees them.
  const dvrprof::SourceLocation& start =
      facts.declaration.line != 0 ? facts.declaration : declared.location;
  std::vector<std::string> written;
  if (start.line != 0)
    written = names_in_declaration(source_from(start), bare_name(kernel.mangled));

  std::vector<Parameter> parameters;
  for (size_t i = 0; i < count; ++i) {
    std::string name = declared.parameters.empty() ? "" : declared.parameters[i].name;
    if (name.empty() || name.starts_with("__cuda_"))
      name = written.size() == count ? written[i] : "";
    Parameter& parameter = parameters.emplace_back();
    parameter.is_named = !name.empty() && !name.starts_with("__restrict");
    if (!parameter.is_named) name = "parameter " + std::to_string(i + 1);
    parameter.fields = declared.parameters.empty()
                           ? fields_by_offset(name, facts.parameters[i].size)
                           : declared.parameters[i].fields(name);
  }
  return parameters;
}

std::vector<Field> describe_variable(const Variable& variable) {
  const std::optional<Declared> declared =
      variable.is_managed ? std::nullopt : variable_in_debug_info(variable.shadow);
  return declared ? declared->fields(variable.name)
                  : fields_by_offset(variable.name, variable.bytes);
}

}  // namespace run
