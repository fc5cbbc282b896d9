#include "capture/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <ranges>

#include "capture/images.hpp"
#include "capture/source_tokens.hpp"

namespace run {
namespace {

/// A host address, translated to the DWARF of the file that holds it. Opened files are kept.
struct FileAddress {
  explicit FileAddress(const void* loaded_at) {
    static auto& files = *new std::map<std::string, Dwarf*>;
    const LoadedFile loaded = file_holding(loaded_at);
    if (loaded.path.empty()) return;
    const auto [known, is_new] = files.try_emplace(loaded.path);
    if (is_new)
      known->second = dwarf_begin(open(known->first.c_str(), O_RDONLY | O_CLOEXEC), DWARF_C_READ);
    dwarf = known->second;
    address = reinterpret_cast<Dwarf_Addr>(loaded_at) - loaded.offset;
    path = loaded.path;
  }

  /// The roots of its translation units.
  std::vector<Dwarf_Die> units() const {
    std::vector<Dwarf_Die> roots;
    Dwarf_Die root;
    for (Dwarf_CU* unit = nullptr;
         dwarf != nullptr &&
         dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;)
      roots.push_back(root);
    return roots;
  }

  Dwarf* dwarf = nullptr;
  Dwarf_Addr address = 0;
  std::string path;
};

std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

std::optional<Dwarf_Die> referred(Dwarf_Die from, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die to;
  return dwarf_formref_die(dwarf_attr_integrate(&from, attribute, &found), &to) == nullptr
             ? std::nullopt
             : std::optional(to);
}

std::string name_of(Dwarf_Die entry) {
  const char* const name = dwarf_diename(&entry);
  return name == nullptr ? "" : name;
}

std::vector<Dwarf_Die> functions_in(Dwarf_Die unit) {
  std::vector<Dwarf_Die> functions;
  const auto add = [](Dwarf_Die* function, void* list) -> int {
    static_cast<std::vector<Dwarf_Die>*>(list)->push_back(*function);
    return DWARF_CB_OK;
  };
  dwarf_getfuncs(&unit, add, &functions, 0);
  return functions;
}

dvrprof::SourceLocation location_of(Dwarf_Die entry) {
  int line = 0;
  const char* const file = dwarf_decl_file(&entry);
  if (file == nullptr || dwarf_decl_line(&entry, &line) != 0) return {};
  return {file, static_cast<u32>(line)};
}

/// Identifies the type of a variable or member, without its qualifiers and references. It is 0 for
/// a number, which cannot lead to a buffer.
Dwarf_Off type_of_handle(Dwarf_Die entry) {
  std::optional<Dwarf_Die> type = referred(entry, DW_AT_type);
  if (!type || dwarf_peel_type(&*type, &*type) != 0) return 0;
  const int tag = dwarf_tag(&*type);
  if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
    return type_of_handle(*type);
  const bool is_number = tag == DW_TAG_enumeration_type ||
                         (tag == DW_TAG_base_type && name_of(*type) != "long long unsigned int");
  return is_number ? 0 : dwarf_dieoffset(&*type);
}

void add_variables(Dwarf_Die scope, std::multimap<std::string, Dwarf_Off>& types) {
  for (Dwarf_Die entry : children_of(scope)) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_lexical_block) add_variables(entry, types);
    if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && type_of_handle(entry) != 0)
      types.emplace(name_of(entry), type_of_handle(entry));
  }
}

/// On the host, nvcc turns an extended lambda into a wrapper, whose members f1, f2 and so on are
/// what it captures. Returns their real names: the variables of the enclosing function, in the
/// order in which the lambda mentions them. It returns none unless their types fit the members.
std::map<std::string, std::string> captured_names(Dwarf_Die wrapper, const std::string& built) {
  const std::string own = name_of(wrapper);
  if (!own.starts_with("__nv_dl_wrapper_t<") && !own.starts_with("__nv_hdl_wrapper_t<")) return {};
  // Its tag ends in the enclosing function and the lambda's number: "..., &Scene::draw<3>, 1>".
  std::string tag;
  std::vector<Dwarf_Die> members;
  for (Dwarf_Die child : children_of(wrapper)) {
    const std::optional<Dwarf_Die> type = referred(child, DW_AT_type);
    if (type && name_of(*type).starts_with("__nv_dl_")) tag = name_of(*type);
    if (dwarf_tag(&child) == DW_TAG_member && name_of(child).starts_with('f') &&
        type_of_handle(child) != 0)
      members.push_back(child);
  }
  const size_t comma = tag.rfind(", ");
  Dwarf_Die unit;
  if (comma == tag.npos || dwarf_diecu(&wrapper, &unit, nullptr, nullptr) == nullptr) return {};
  const std::string_view enclosing = std::string_view(tag).substr(0, comma);

  for (Dwarf_Die function : functions_in(unit)) {
    const std::string name = name_of(function);
    const dvrprof::SourceLocation start = location_of(function);
    if (!(enclosing.ends_with(' ' + name) || enclosing.ends_with(':' + name) ||
          enclosing.ends_with('&' + name)) ||
        start.line == 0 || is_changed_since(start.file, built))
      continue;
    std::multimap<std::string, Dwarf_Off> types;
    add_variables(function, types);
    Tokens mentioned = names_in_lambda(start, std::strtoul(&tag[comma + 1], nullptr, 10));
    std::erase_if(mentioned,
                  [&](const std::string& word) { return word == "this" || !types.contains(word); });
    const auto fits = [&](const std::string& variable, Dwarf_Die member) {
      const auto [first, end] = types.equal_range(variable);
      return std::any_of(first, end,
                         [&](const auto& entry) { return entry.second == type_of_handle(member); });
    };
    std::map<std::string, std::string> names;
    auto next = mentioned.begin();
    for (const Dwarf_Die& member : members) {
      if (next != mentioned.end() && fits(*next, member)) {
        names[name_of(member)] = *next++;
      } else if (fits("this", member)) {
        names[name_of(member)] = "this";
      }
    }
    if (next == mentioned.end() && names.size() == members.size()) return names;
  }
  return {};
}

/// Lists the fields of a type, and of what its pointers point to.
class FieldFinder {
 public:
  /// `built` is the path of the program or library.
  FieldFinder(int pointers_to_follow, const std::string& built)
      : pointers_to_follow_(pointers_to_follow), built_(built) {}

  /// Adds the fields of the type of `entry`. `joint` is the . or -> before a member's name.
  void add(Dwarf_Die entry, u64 offset, const std::string& name, const char* joint = ".") {
    std::optional<Dwarf_Die> type = referred(entry, DW_AT_type);
    if (!type || fields.size() >= most_fields) return;
    switch (dwarf_tag(&*type)) {
      case DW_TAG_pointer_type:
      case DW_TAG_reference_type:
        add_pointer(*type, offset, is_through_pointer(joint) ? name + "[0]" : name);
        break;
      case DW_TAG_base_type:
        // nvcc drops typedefs from kernel parameters, so a texture object is a plain integer.
        if (dwarf_tag(&entry) == DW_TAG_formal_parameter &&
            name_of(*type) == "long long unsigned int") {
          fields.push_back({offset, name, Field::unknown});
        } else if (dwarf_bytesize(&*type) == 8 && name_of(*type) != "double" &&
                   !is_through_pointer(joint)) {
          fields.push_back({offset, name, Field::pointer});
        }
        break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type:
        add_members(*type, offset, name, joint);
        break;
      case DW_TAG_array_type:
        add_elements(*type, offset, name);
        break;
      default:  // a typedef, const and the like
        if (name_of(*type) == "cudaTextureObject_t") {
          fields.push_back({offset, name, Field::texture});
        } else {
          add(*type, offset, name, joint);
        }
    }
  }

  std::vector<Field> fields;

 private:
  static constexpr size_t most_fields = 512, most_elements = 64;

  static bool is_through_pointer(const char* joint) { return *joint == '-'; }

  void add_pointer(Dwarf_Die type, u64 offset, const std::string& name) {
    Field field{offset, name, Field::pointer};
    std::optional<Dwarf_Die> target = referred(type, DW_AT_type);
    field.points_to_floats =
        target && dwarf_peel_type(&*target, &*target) == 0 && name_of(*target) == "float";
    if (pointers_to_follow_ > 0) {
      FieldFinder beyond(pointers_to_follow_ - 1, built_);
      beyond.add(type, 0, name, "->");
      field.beyond = std::move(beyond.fields);
    }
    fields.push_back(std::move(field));
  }

  void add_members(Dwarf_Die type, u64 offset, const std::string& name, const char* joint) {
    const std::map<std::string, std::string> captured = captured_names(type, built_);
    for (Dwarf_Die member : children_of(type)) {
      const int tag = dwarf_tag(&member);
      if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
          dwarf_hasattr(&member, DW_AT_declaration) != 0)
        continue;
      Dwarf_Attribute location;
      Dwarf_Word within = 0;  // stays 0 in a union, whose members have no location
      dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &location), &within);
      const std::string own = name_of(member);
      if (const auto variable = captured.find(own); variable != captured.end()) {
        add(member, offset + within, variable->second);
        continue;
      }
      add(member, offset + within, own.empty() ? name : (name + joint).append(own),
          own.empty() ? joint : ".");
    }
  }

  void add_elements(Dwarf_Die type, u64 offset, const std::string& name) {
    std::optional<Dwarf_Die> element = referred(type, DW_AT_type);
    Dwarf_Word bytes = 0, step = 0;
    if (!element || dwarf_aggregate_size(&type, &bytes) != 0 ||
        dwarf_aggregate_size(&*element, &step) != 0 || step < 8)
      return;
    for (u64 i = 0; i < std::min<u64>(bytes / step, most_elements); ++i)
      add(type, offset + i * step, name + '[' + std::to_string(i) + ']');
  }

  int pointers_to_follow_;
  const std::string& built_;
};

Declared declared(Dwarf_Die entry, const FileAddress& place) {
  return {name_of(entry), [entry, built = place.path](const std::string& name) {
            FieldFinder finder(2, built);
            finder.add(entry, 0, name);
            return finder.fields;
          }};
}

std::optional<Declared> find_variable(Dwarf_Die scope, const FileAddress& place) {
  for (Dwarf_Die entry : children_of(scope)) {
    if (dwarf_tag(&entry) == DW_TAG_namespace) {
      if (std::optional<Declared> found = find_variable(entry, place)) return found;
    }
    Dwarf_Attribute location;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_tag(&entry) == DW_TAG_variable &&
        dwarf_getlocation(dwarf_attr(&entry, DW_AT_location, &location), &operations, &count) ==
            0 &&
        count == 1 && operations->atom == DW_OP_addr && operations->number == place.address) {
      return declared(entry, place);
    }
  }
  return {};
}

}  // namespace

// The units are searched one by one, since Clang writes no index of their addresses.
DeclaredFunction function_in_debug_info(const void* address) {
  const FileAddress place(address);
  const auto has_it = [&](Dwarf_Die entry) { return dwarf_haspc(&entry, place.address) == 1; };
  for (const Dwarf_Die& unit : place.units() | std::views::filter(has_it)) {
    for (const Dwarf_Die& found : functions_in(unit) | std::views::filter(has_it)) {
      const Dwarf_Die origin = referred(found, DW_AT_abstract_origin).value_or(found);
      DeclaredFunction function{location_of(origin), {}};
      for (Dwarf_Die child : children_of(origin)) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
          function.parameters.push_back(declared(child, place));
        if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack) continue;
        for (const Dwarf_Die& member : children_of(child))
          function.parameters.push_back(declared(member, place));
      }
      return function;
    }
  }
  return {};
}

std::optional<Declared> variable_in_debug_info(const void* address) {
  const FileAddress place(address);
  for (const Dwarf_Die& unit : place.units()) {
    if (std::optional<Declared> found = find_variable(unit, place)) return found;
  }
  return {};
}

}  // namespace run
