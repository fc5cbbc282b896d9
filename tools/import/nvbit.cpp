// Reads the output of NVBit's mem_trace, which is mixed with whatever the program printed.
#include <filesystem>

#include "tools/import/importer.hpp"
#include "tools/import/open_trace.hpp"
#include "tools/import/tokens.hpp"

namespace tools {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The part of a line that the tool wrote, or nothing. The program may not have ended its own.
std::string_view tool_part(std::string_view line) {
  return line.substr(std::min(line.find("MEMTRACE: "), line.size()));
}

bool is_launch(std::string_view line) { return line.find(" - LAUNCH - ") != npos; }

class NvbitReader {
 public:
  NvbitReader(io::InputFile& file, Importer& importer) : lines_(file), importer_(importer) {}

  bool read() {
    bool recognised = false;
    while (const auto whole = lines_.next()) {
      const std::string_view line = tool_part(*whole);
      if (line.empty()) continue;
      recognised = true;
      if (is_launch(line)) {
        read_launch(line, lines_);
      } else if (line.find(" - grid_launch_id") != npos || lines_.unterminated()) {
        read_access(line);
      }
    }
    rank_slots();
    importer_.warn(
        "mem_trace logs no masks and no thread indices: lanes with address 0 count as "
        "inactive, and a block's warps are ranked by their hardware slots, so pixels are "
        "approximate");
    return recognised;
  }

 private:
  void read_launch(std::string_view line, const io::LineReader& lines) {
    const std::string_view from_name = Tokens(line, lines).after("Kernel name").rest();
    // The name may hold anything, so the fields after it are found from the right.
    const std::size_t end = std::min(from_name.rfind(" - grid launch id"), from_name.size());
    Tokens tokens(from_name.substr(end), lines);
    const u32 number = tokens.after("grid launch id").decimal("the launch's number");
    ForeignLaunch launch;
    launch.name = from_name.substr(0, end);
    launch.grid = tokens.after("grid size").triple("the grid's size");
    launch.block = tokens.after("block size").triple("the block's size");
    launch.needs.registers_per_thread =
        std::max(1U, tokens.after("nregs").decimal("a number of registers"));
    launch.needs.shared_bytes = tokens.after("shmem").decimal("a number of bytes");
    if (const auto known = launches_.find(number); known == launches_.end()) {
      launches_[number] = {lines.number(), importer_.add_launch(number, launch, lines)};
    } else if (known->second.line != lines.number()) {
      lines.fail("launch " + std::to_string(number) + " was announced before, on line " +
                 std::to_string(known->second.line) + "; is this the log of several runs?");
    }
  }

  /// Two threads of the tool print, so an access can come before its launch.
  bool is_wanted(u32 launch) {
    std::error_code unknown;
    if (launches_.count(launch) == 0 &&
        std::filesystem::is_regular_file(lines_.file().path(), unknown)) {
      io::InputFile again(lines_.file().path());
      io::LineReader lines(again);
      while (const auto line = lines.next()) {
        if (is_launch(tool_part(*line))) read_launch(tool_part(*line), lines);
      }
    }
    if (launches_.count(launch) == 0)
      lines_.fail("no LAUNCH line has the number " + std::to_string(launch));
    return launches_[launch].wanted;
  }

  void read_access(std::string_view line) {
    Tokens tokens(line, lines_);
    const u32 launch = tokens.after("grid_launch_id").decimal("the launch's number");
    const Triple block = tokens.after("CTA").triple("the block's index");
    const u32 slot = tokens.after("warp").decimal("the warp's slot");
    const std::string_view name = tokens.after("-").word("the opcode");
    Instruction instruction{parse_opcode(name)};
    tokens.after("-");
    for (u32 lane = 0; lane < 32; ++lane) {
      instruction.addresses[lane] = tokens.hexadecimal("all 32 addresses");
      if (instruction.addresses[lane] != 0) instruction.lanes |= 1U << lane;
    }
    constexpr std::size_t address_length = 18;
    if (lines_.unterminated() && line.back() != ' ' &&
        line.size() - line.rfind(' ') <= address_length) {
      lines_.fail("the log is truncated within an address");
    }
    if (!is_wanted(launch)) return;

    // Any instruction shows that a slot is in use. Streams are numbered as they appear.
    const Importer::WarpKey first = importer_.key_of(launch, block, 0, lines_);
    std::vector<u32>& slots = slots_[first.bits];
    auto warp = static_cast<u32>(std::find(slots.begin(), slots.end(), slot) - slots.begin());
    if (warp == first.warps_per_block()) {
      importer_.warn(
          "some warps changed their slots, as after preemption, and were joined to other warps");
      warp = slot % warp;
    } else if (warp == slots.size()) {
      slots.push_back(slot);
    }
    if (instruction.opcode.space == Opcode::Space::uncached ||
        instruction.opcode.space == Opcode::Space::texture)
      return;
    instruction.site = importer_.site(launch, 0, ' ' + std::string(name));
    importer_.add({first.bits + warp}, instruction, lines_);
  }

  void rank_slots() {
    for (const auto& [first, slots] : slots_) {
      for (u32 warp = 0; warp < slots.size(); ++warp) {
        const auto rank = std::count_if(slots.begin(), slots.end(),
                                        [own = slots[warp]](u32 slot) { return slot < own; });
        if (rank != warp) importer_.renumber({first + warp}, static_cast<u32>(rank));
      }
    }
  }

  struct Announcement {
    u64 line;
    bool wanted;
  };

  io::LineReader lines_;
  Importer& importer_;
  std::map<u32, Announcement> launches_;
  std::unordered_map<u64, std::vector<u32>> slots_;  // by the key of the block's warp 0
};

}  // namespace

bool import_nvbit(io::InputFile& file, Importer& importer) {
  return NvbitReader(file, importer).read();
}

}  // namespace tools
