#include "ptx/line_table.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

namespace ptx {
namespace {

class DwarfBytes {
 public:
  explicit DwarfBytes(std::string_view bytes) : rest_(bytes) {}

  bool is_empty() const { return rest_.empty(); }
  std::string_view take(u64 bytes) {
    const std::string_view taken = part_of(rest_, 0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }
  template <class T>
  T fixed() {
    return element_of<T>(take(sizeof(T)), 0);
  }
  std::string_view text() {
    const std::string_view taken = take(rest_.find('\0'));
    return take(1), taken;
  }
  /// LEB128: seven bits to a byte, the lowest first.
  u64 number(bool is_signed = false) {
    u64 value = 0;
    u32 shift = 0, byte = 0x80;
    for (; byte >= 0x80 && shift < 64; shift += 7)
      byte = fixed<u8>(), value |= u64{byte & 0x7F} << shift;
    return is_signed && shift < 64 && (byte & 0x40) != 0 ? value | ~u64{0} << shift : value;
  }

 private:
  std::string_view rest_;
};

void add_program(DwarfBytes program, LineTable& table) {
  if (program.is_empty() || program.fixed<u16>() != 2) return;
  DwarfBytes header(program.take(program.fixed<u32>()));
  const u32 step = header.fixed<u8>();
  header.take(1);
  const int line_base = header.fixed<std::int8_t>();  // NOLINT(*-signed-char-misuse)
  const u32 line_range = std::max<u32>(1, header.fixed<u8>()), first_special = header.fixed<u8>();
  const std::string_view operand_counts = header.take(first_special - u64{1});
  std::vector<std::filesystem::path> folders(1);
  for (std::string_view folder = header.text(); !folder.empty(); folder = header.text())
    folders.emplace_back(folder);
  const auto first_file = static_cast<u32>(table.files.size());
  for (std::string_view name = header.text(); !name.empty(); name = header.text()) {
    const u64 folder = header.number();
    header.number();  // its time, which a compiler cache does not keep true
    table.files.push_back(
        {(folders[folder < folders.size() ? folder : 0] / name).lexically_normal(),
         header.number()});
  }

  enum : u8 { extended, copy, advance_address, advance_line, set_file, add_most = 8, add_fixed };
  enum : u8 { end_sequence = 1, set_address, inlined_call = 0x90 };
  LineTable::Row row{.file = first_file};
  std::vector<LineTable::Row> rows;
  while (!program.is_empty()) {
    const u32 opcode = program.fixed<u8>();
    if (opcode >= first_special) {
      row.address += u64{step} * ((opcode - first_special) / line_range);
      row.line += line_base + (opcode - first_special) % line_range;
      rows.push_back(row);
    } else if (opcode == extended) {
      DwarfBytes operands(program.take(program.number()));
      const u8 kind = operands.fixed<u8>();
      if (kind == set_address) row.address = operands.fixed<u64>();
      if (kind == inlined_call) row.caller = static_cast<u32>(operands.number());
      if (kind != end_sequence) continue;
      table.functions.push_back(std::exchange(rows, {}));
      row = {.file = first_file};
    } else if (opcode == copy) {
      rows.push_back(row);
    } else if (opcode == advance_address) {
      row.address += step * program.number();
    } else if (opcode == advance_line) {
      row.line += static_cast<u32>(program.number(true));
    } else if (opcode == set_file) {
      row.file = first_file + static_cast<u32>(program.number()) - 1;
    } else if (opcode == add_most) {
      row.address += u64{step} * ((255 - first_special) / line_range);
    } else if (opcode == add_fixed) {
      row.address += program.fixed<u16>();
    } else {
      for (u32 i = 0; i < u8(operand_counts[opcode - 1]); ++i) program.number();
    }
  }
}

/// The .loc lines for a row: those of its callers, and then its own.
std::string directives_for(const std::vector<LineTable::Row>& rows, size_t index) {
  const auto place = [&](size_t i) {
    return std::to_string(rows[i].file + 1) + ' ' + std::to_string(rows[i].line) + " 0";
  };
  std::string text;
  for (; rows[index].caller - size_t{1} < index; index = rows[index].caller - 1) {
    text.insert(0, ".loc " + place(index) + ", function_name $L__inlined, inlined_at " +
                       place(rows[index].caller - 1) + '\n');
  }
  return ".loc " + place(index) + '\n' + text;
}

}  // namespace

LineTable::LineTable(std::string_view section) {
  for (DwarfBytes rest(section); !rest.is_empty();)
    add_program(DwarfBytes(rest.take(rest.fixed<u32>())), *this);
}

std::string with_source_lines(const std::string& ptx, std::string_view section,
                              const LineTable& in_source, const LineTable& in_ptx) {
  if (in_source.functions.size() != in_ptx.functions.size()) return ptx;
  std::map<u32, std::string> directives;  // by the line of the PTX
  for (size_t i = 0; i < in_ptx.functions.size(); ++i) {
    const std::vector<LineTable::Row>& rows = in_source.functions[i];
    for (const LineTable::Row& row : in_ptx.functions[i]) {
      const auto after = std::ranges::upper_bound(rows, row.address, {}, &LineTable::Row::address);
      // The table names its files only in a cubin of several units.
      const bool is_of_section = in_ptx.files.empty() || (row.file < in_ptx.files.size() &&
                                                          in_ptx.files[row.file].path == section);
      if (is_of_section && after != rows.begin() && after[-1].file < in_source.files.size())
        directives.try_emplace(row.line, directives_for(rows, after - rows.begin() - 1));
    }
  }
  // Each .loc has left a blank line. The lines up to the next one take the place of the first of
  // them that has machine code. A function's heading has code too, whose .loc opens the body.
  std::string text, line, of_heading;
  std::istringstream lines(ptx);
  size_t blank = 0;
  int depth = 0;
  for (u32 number = 1; std::getline(lines, line); ++number) {
    const auto known = directives.find(number);
    if (known != directives.end() && depth == 0) of_heading = known->second;
    if (line.empty() && depth > 0) text += std::exchange(of_heading, {});
    if (line.empty()) blank = depth > 0 ? text.size() : 0;
    if (known != directives.end() && blank != 0)
      text.insert(std::exchange(blank, 0), known->second);
    depth += static_cast<int>(std::ranges::count(line, '{') - std::ranges::count(line, '}'));
    if (depth == 0) blank = 0;
    text += line + '\n';
  }
  if (directives.empty()) return text;
  for (size_t i = 0; i < in_source.files.size(); ++i) {
    text += ".file " + std::to_string(i + 1) + " \"";
    for (const char c : in_source.files[i].path)
      text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    text += "\"\n";
  }
  return text + ".section .debug_str\n{\n$L__inlined:\n.b8 63,0\n}\n";
}

}  // namespace ptx
