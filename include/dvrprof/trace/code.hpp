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
    // The site id has no meaning here. It differs between blocks so that RecordCoder, which
    // predicts by site, compresses each block's events separately.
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

  /// What a block ends in. Trace files hold these numbers, so they cannot change.
  enum Role : u8 {
    straight,
    branch,         ///< It ends in a conditional branch.
    shared_access,  ///< It is one load or store of shared memory, and has no instructions.
    shared_atomic,  ///< It is one atomic in shared memory, and has no instructions.
  };

  Role role = straight;
  u8 instructions = 0;     ///< The number of PTX instructions.
  u8 branch_map = no_map;  ///< Index of its branch's maps, if among the most divergent.
};

/// The cost of a run of instructions, without that of their accesses to memory.
struct InstructionCost {
  u32 estimated = 0;                ///< Machine instructions, estimated from the PTX opcodes.
  u32 fp32 = 0, fp64 = 0, sfu = 0;  ///< How many of the machine instructions use each pipe.
  u32 shuffles = 0, barriers = 0;
  /// The cycles that these instructions add to the block's longest chain of dependent results.
  /// The latency of global loads is not included.
  u32 chain = 0;

  /// Calls visit(pointer to member) for each member, in the order that a trace file has them.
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
  /// `machine` counts sixteenths of an instruction, since unrolling gives fractions per iteration.
  static constexpr u32 machine_unit = 16;

  u32 location;  ///< An index of Code::locations.
  u32 instructions, machine;
  InstructionCost cost{};
};

/// Instructions that the same lanes execute, one after another.
struct CodeBlock {
  BlockFacts facts;
  u32 location = 0;  ///< The index in Code::locations of its branch or shared access.
  std::vector<LineInstructions> lines{};
  u32 hooked_requests = 0;  ///< The requests in it that the program's own hooks would record.
  u32 fetches = 0;          ///< The number of texture instructions in it.
  std::string unseen{};     ///< An opcode whose access to memory is not recorded.
  /// The bytes that each lane moves in the block's access to shared memory. In traces of older
  /// releases it is 0 for a word that ptxas merges into another access.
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
