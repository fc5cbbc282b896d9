// The compiled code of a frame that `dvrprof run` recorded. Hooks see no instructions, so their
// traces have none of this.
#pragma once

#include <string>
#include <vector>

#include "dvrprof/trace/labels.hpp"

namespace dvrprof::detail {

/// The payload of a Kind::executed event.
struct Execution {
  static constexpr u32 block_unit = 64;

  u32 block;  ///< An index of Code::blocks.
  /// For a branch: how many lanes took it. For shared memory: the wavefronts. At most 32.
  u32 value;

  DVRPROF_DETAIL_HD constexpr Record record(u32 lanes) const {
    // The site names nothing. It differs between blocks so that RecordCoder predicts each apart.
    return {u64{block} * block_unit + value, lanes,
            Record::describe(Kind::executed, block % (max_sites + 1))};
  }
  DVRPROF_DETAIL_HD static constexpr Execution of(const Record& event) {
    return {static_cast<u32>(event.payload / block_unit),
            static_cast<u32>(event.payload % block_unit)};
  }
};

/// What the simulators need to know of a CodeBlock.
struct BlockFacts {
  static constexpr u32 max_instructions = 255;
  static constexpr u8 max_branch_maps = 8, no_map = 0xff;

  /// Trace files hold these numbers.
  enum Role : u8 {
    straight,
    branch,         ///< It ends in a conditional branch.
    shared_access,  ///< It is one load or store of shared memory, and has no instructions.
    shared_atomic,  ///< Likewise.
  };

  Role role = straight;
  u8 instructions = 0;     ///< Of PTX.
  u8 branch_map = no_map;  ///< Only the most divergent branches have maps.
};

/// What some instructions take, apart from the accesses among them.
struct InstructionCost {
  u32 estimated = 0;                ///< Machine instructions, going by the opcodes alone.
  u32 fp32 = 0, fp64 = 0, sfu = 0;  ///< Of those, the ones for each pipe.
  u32 shuffles = 0, barriers = 0;
  /// Their share of the cycles along the block's longest chain of results. Loads of global memory
  /// count for nothing here.
  u32 chain = 0;

  /// Calls visit(member) for each, in the order of a trace file.
  template <class Visit>
  static void for_each_member(const Visit& visit) {
    for (const auto member :
         {&InstructionCost::estimated, &InstructionCost::fp32, &InstructionCost::fp64,
          &InstructionCost::sfu, &InstructionCost::shuffles, &InstructionCost::barriers,
          &InstructionCost::chain})
      visit(member);
  }
  InstructionCost& operator+=(const InstructionCost& more) {
    for_each_member([&](auto member) { this->*member += more.*member; });
    return *this;
  }
};

/// The instructions that one source line has in a block.
struct LineInstructions {
  /// Machine instructions are counted in sixteenths, since ptxas unrolls loops.
  static constexpr u32 machine_unit = 16;

  u32 location;  ///< An index of Code::locations.
  u32 instructions, machine;
  InstructionCost cost{};
};

/// Instructions that the same lanes execute, one after another.
struct CodeBlock {
  BlockFacts facts;
  u32 location = 0;  ///< Of its branch, or of its access to shared memory.
  std::vector<LineInstructions> lines{};
  u32 hooked_requests = 0;  ///< Those that the program's own hooks would record.
  u32 fetches = 0;          ///< Texture instructions.
  std::string unseen{};     ///< An opcode whose access to memory is not recorded.
  /// Of its access to shared memory, in bytes a lane. Traces of older releases have 0 for a word
  /// that ptxas makes part of another access.
  u32 width = 0;
};

struct Code {
  std::vector<SourceSite> locations;
  std::vector<CodeBlock> blocks;
  bool has_machine = false;  ///< Whether LineInstructions::machine is known.

  bool empty() const { return blocks.empty(); }

  std::vector<BlockFacts> facts() const {
    std::vector<BlockFacts> all;
    all.reserve(blocks.size());
    for (const CodeBlock& block : blocks) all.push_back(block.facts);
    return all;
  }

  u32 branch_maps() const {
    u32 count = 0;
    for (const CodeBlock& block : blocks) {
      const u32 map = block.facts.branch_map;
      if (map != BlockFacts::no_map && map >= count) count = map + 1;
    }
    return count;
  }
};

}  // namespace dvrprof::detail
