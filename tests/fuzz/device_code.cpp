// The fuzz targets of libs/ptx. Their seeds are put together here, so that they need no nvcc.
#include <elf.h>

#include "fuzz/targets.hpp"
#include "ptx/elf.hpp"
#include "ptx/fatbin.hpp"
#include "ptx/flow.hpp"
#include "ptx/parser.hpp"

namespace testing {
namespace {

using namespace ptx::basics;

const std::string ptx_seed = R"(.version 8.0
.target sm_75
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.visible .global .align 4 .u32 table[4] = {1, 2 * 3 + 4, ~0};
.const .align 8 .b8 pointers[] = {0xFF(table), 0xFF00(generic(table) + 4)};
.func (.param .b32 result) twice(.param .b32 given) {
.reg .b32 %r<2>; .reg .b128 wide;
ld.param.u32 %r1, [given]; st.param.b32 [result+0], %r1; ret; }
.visible .entry march(.param .u64 .ptr .align 4 out, .param .align 8 .b8 scene[16]) .maxntid 8, 8 {
.reg .pred %p<2>; .reg .f32 %f<5>; .reg .b64 %rd<3>; .local .align 4 .b8 stack[24];
.shared .v2 .f32 tile[8];
.loc 1 4 0
top: .loc 1 9 3, function_name name, inlined_at 1 4 0
tex.2d.v4.f32.f32 {%f1, %f2, %f3, %f4}|%p1, [%rd1, {%f1, 0f3F800000}];
{ .param .b32 a; .param .b32 b; call.uni (b), twice, (a); }
@!%p1 bra top;
list: .branchtargets top, end;
brx.idx %f1, list;
end: st.global.f32 [%rd2+-4], -1.5e+3; ret; }
.file 1 "/home/jos\303\251/a \"b\".cu"
.section .debug_str { name: .b8 102,0 }
)";

/// The graph of a function's statements, as the users of the parser make one of its blocks.
void follow_branches(const ptx::ParsedFunction& function) {
  const size_t end = function.statements.size();
  std::vector<ptx::BasicBlock> blocks(end + 1);
  for (size_t i = 0; i < end; ++i) {
    const ptx::Statement& statement = function.statements[i];
    insist(statement.location < function.locations.size(), "a statement's location exists");
    std::vector<u32> targets;
    if (statement.name == "bra") targets = {statement.target};
    if (statement.name == "brx") targets = function.tables.at(statement.target);
    if (targets.empty() || statement.guard) targets.push_back(static_cast<u32>(i + 1));
    for (const u32 target : targets) {
      insist(target <= end, "a branch stays in its function");
      blocks[i].successors.push_back(static_cast<int>(target));
    }
  }
  const ptx::FlowGraph graph(blocks);
}

bool accepts_ptx(const std::string& text) try {
  ptx::Program program;
  program.add(text);
  const ptx::Module& module = program.modules().front();
  for (const auto& [name, variable] : module.variables) {
    insist(variable.align != 0, "a variable has an alignment");
    variable.initial_bytes([](std::string_view /*name*/) { return u64{0x1234}; });
  }
  for (const auto& [name, function] : module.functions)
    follow_branches(ptx::parse_function(function));
  return true;
} catch (const ptx::Error&) {
  return false;
}

template <class... Values>
std::string bytes_of(const Values&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

/// A kernel `k` with one instruction and 16 registers, from compute_75.
std::string cubin_seed() {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> sections = {
      {"", ""},
      {".strtab",
       "\0.strtab\0.symtab\0.nv.info\0.note.nv.cuinfo\0.text.k\0.nv_debug_ptx_txt\0.debug_line\0"s},
      {".symtab", bytes_of(Elf64_Sym{48, 0, 0, 0, 0, 0})},
      {".nv.info", bytes_of(u8{4}, u8{0x2f}, u16{8}, u32{0}, u32{16})},
      {".note.nv.cuinfo", bytes_of(Elf64_Nhdr{0, 4, 1000}, u16{2}, u16{75})},
      {".text.k", std::string(16, 'i')},
      {".debug_line", bytes_of(u32{23}, u16{2}, u32{17}, u32{0}, u8{1}) + "/a\0\0k.c\0\1\2\3\0"s},
      {".nv_debug_ptx_txt", "ret;"}};
  std::string headers, contents;
  u32 index = 0;
  for (const auto& [name, bytes] : sections) {
    headers += bytes_of(Elf64_Shdr{static_cast<u32>(sections[1].second.find(name)), SHT_PROGBITS, 0,
                                   0, sizeof(Elf64_Ehdr) + contents.size(), bytes.size(),
                                   std::max(index++, 1U) - 1, 0, 0, 0});
    contents += bytes;
  }
  Elf64_Ehdr file{};
  std::memcpy(file.e_ident, ELFMAG, SELFMAG);
  file.e_ident[EI_ABIVERSION] = 8;
  file.e_shoff = sizeof file + contents.size(), file.e_shnum = index, file.e_shstrndx = 1;
  return bytes_of(file) + contents + headers;
}

std::string entry_seed(u16 kind, u32 architecture, const std::string& payload, u64 flags = 0,
                       u64 unpacked_bytes = 0) {
  return bytes_of(kind, u16{0x101}, u32{80}, u64{payload.size()}, static_cast<u32>(payload.size()),
                  u32{64}, u32{0x80000}, architecture, u64{0}, flags, u64{0}, unpacked_bytes,
                  u32{72}, u32{8}) +
         "-dlcm=cg" + payload;
}

std::string fatbin_seed(const std::string& entries) {
  return bytes_of(u32{0xBA55ED50}, u16{1}, u16{16}, u64{entries.size()}) + entries;
}

bool accepts_fatbin(const std::string& given) try {
  // A copy with no spare room, so that a sanitizer sees the first byte too many.
  const std::vector<char> copy(given.begin(), given.end());
  const std::string_view bytes(copy.data(), copy.size());
  for (const u32 gpu : {70, 86, 90, 120}) {
    ptx::pick_device_code(bytes, {bytes}, gpu);
    const ptx::DeviceCode code = ptx::pick_device_code(bytes, {}, gpu);
    if (!code.cubin) continue;
    insist(code.cubin->runs_on(code.is_for_other_gpu ? code.architecture : gpu), "a cubin runs");
    std::string cubin = code.cubin->contents();
    for (const auto& [name, count] : ptx::ElfFile(cubin).register_counts())
      insist(count <= 255, "a thread has at most 255 registers");
    ptx::ElfFile(cubin).source_sizes();
    ptx::erase_embedded_ptx(cubin);
  }
  return true;
} catch (const ptx::Error&) {
  return false;
}

}  // namespace

FuzzTarget ptx_target() { return {"ptx", {ptx_seed}, accepts_ptx}; }

FuzzTarget fatbin_target() {
  constexpr u16 ptx = 1, cubin = 2;
  const std::string text = ".target sm_75";
  // Both compressed forms hold the text as it is, after a header that says so.
  const std::string lz4 = bytes_of(u8{13 << 4}) + text;
  const std::string zstd =
      bytes_of(u32{0xFD2FB528}, u8{0x20}, u8{13}, u16{13 << 3 | 1}, u8{0}) + text;
  return {"fatbin",
          {fatbin_seed(entry_seed(cubin, 90, cubin_seed()) + entry_seed(ptx, 75, text)),
           fatbin_seed(entry_seed(ptx, 75, lz4, 0x2000, text.size())),
           fatbin_seed(entry_seed(ptx, 90, zstd, 0x108000, text.size()))},
          accepts_fatbin};
}

}  // namespace testing
