#include "capture/debug_info.hpp"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>

#include "capture/images.hpp"

namespace run {
namespace {

/// A host address, translated to the DWARF of the file that holds it. Opened files are kept.
struct FileAddress {
  explicit FileAddress(const void* loaded_at) {
    static auto& files = *new std::map<std::string, Dwarf*>;
    Dl_info info{};
    link_map* loaded = nullptr;
    if (dladdr1(loaded_at, &info, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP) == 0) return;
    const auto [known, is_new] = files.try_emplace(file_holding(loaded_at));
    if (is_new)
      known->second = dwarf_begin(open(known->first.c_str(), O_RDONLY | O_CLOEXEC), DWARF_C_READ);
    dwarf = known->second;
    address = reinterpret_cast<Dwarf_Addr>(loaded_at) - loaded->l_addr;
  }

  Dwarf* dwarf = nullptr;
  Dwarf_Addr address = 0;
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

/// Lists the fields of a type, and of what its pointers point to.
class FieldFinder {
 public:
  explicit FieldFinder(int pointers_to_follow) : pointers_to_follow_(pointers_to_follow) {}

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
      FieldFinder beyond(pointers_to_follow_ - 1);
      beyond.add(type, 0, name, "->");
      field.beyond = std::move(beyond.fields);
    }
    fields.push_back(std::move(field));
  }

  void add_members(Dwarf_Die type, u64 offset, const std::string& name, const char* joint) {
    for (Dwarf_Die member : children_of(type)) {
      const int tag = dwarf_tag(&member);
      if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
          dwarf_hasattr(&member, DW_AT_declaration) != 0)
        continue;
      Dwarf_Attribute location;
      Dwarf_Word within = 0;  // stays 0 in a union, whose members have no location
      dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &location), &within);
      const std::string own = name_of(member);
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
};

Declared declared(Dwarf_Die entry) {
  return {name_of(entry), [entry](const std::string& name) {
            FieldFinder finder(2);
            finder.add(entry, 0, name);
            return finder.fields;
          }};
}

std::optional<Declared> find_variable(Dwarf_Die scope, Dwarf_Addr address) {
  for (Dwarf_Die entry : children_of(scope)) {
    if (dwarf_tag(&entry) == DW_TAG_namespace) {
      if (std::optional<Declared> found = find_variable(entry, address)) return found;
    }
    Dwarf_Attribute location;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_tag(&entry) == DW_TAG_variable &&
        dwarf_getlocation(dwarf_attr(&entry, DW_AT_location, &location), &operations, &count) ==
            0 &&
        count == 1 && operations->atom == DW_OP_addr && operations->number == address) {
      return declared(entry);
    }
  }
  return {};
}

}  // namespace

DeclaredFunction function_in_debug_info(const void* address) {
  struct Search {
    FileAddress place;
    std::optional<Dwarf_Die> found;
  } search{FileAddress(address), {}};
  Dwarf_Die unit;
  if (search.place.dwarf == nullptr ||
      dwarf_addrdie(search.place.dwarf, search.place.address, &unit) == nullptr)
    return {};
  dwarf_getfuncs(
      &unit,
      [](Dwarf_Die* function, void* given) -> int {
        auto& own = *static_cast<Search*>(given);
        if (dwarf_haspc(function, own.place.address) != 1) return DWARF_CB_OK;
        own.found = referred(*function, DW_AT_abstract_origin).value_or(*function);
        return DWARF_CB_ABORT;
      },
      &search, 0);
  if (!search.found) return {};

  DeclaredFunction function;
  int line = 0;
  const char* const file = dwarf_decl_file(&*search.found);
  if (file != nullptr && dwarf_decl_line(&*search.found, &line) == 0)
    function.location = {file, static_cast<u32>(line)};
  for (Dwarf_Die child : children_of(*search.found)) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter)
      function.parameters.push_back(declared(child));
    if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack) continue;
    for (const Dwarf_Die& member : children_of(child))
      function.parameters.push_back(declared(member));
  }
  return function;
}

std::optional<Declared> variable_in_debug_info(const void* address) {
  const FileAddress place(address);
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       place.dwarf != nullptr &&
       dwarf_get_units(place.dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    if (std::optional<Declared> found = find_variable(root, place.address)) return found;
  }
  return {};
}

}  // namespace run
