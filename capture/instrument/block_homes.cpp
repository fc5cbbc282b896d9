#include "capture/instrument/block_homes.hpp"

#include <set>

#include "capture/instrument/statements.hpp"

namespace instrument {
namespace {

using Blocks = std::vector<std::vector<u32>>;

/// The block of each statement, and of the function's end. A removed one has the next block.
std::vector<u32> blocks_of_statements(const Function& function, const Blocks& blocks) {
  std::vector<u32> block_of(function.fates.size() + 1, no_node);
  for (u32 block = 0; block < blocks.size(); ++block) {
    for (const u32 i : blocks[block]) block_of[i] = block;
  }
  for (size_t i = function.fates.size(); i-- != 0;) {
    if (block_of[i] == no_node) block_of[i] = block_of[i + 1];
  }
  return block_of;
}

Graph flow_of_ptx(const Function& function, const Blocks& blocks,
                  const std::vector<u32>& block_of) {
  Graph successors(blocks.size());
  for (u32 block = 0; block < blocks.size(); ++block) {
    const u32 i = blocks[block].back();
    const ptx::Statement& last = function.parsed.statements[i];
    std::vector<u32> targets;
    if (last.name == "bra") targets = {last.target};
    if (last.name == "brx") targets = function.parsed.tables[last.target];
    if (!is_jump_or_exit(last) || (last.guard && function.fates[i] != Fate::always_taken))
      targets.push_back(i + 1);
    for (const u32 target : targets) {
      if (block_of[target] != no_node) successors[block].push_back(block_of[target]);
    }
  }
  return successors;
}

u32 lower_median(std::vector<u32> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

/// nvdisasm gives these the line of whatever comes before them.
bool has_borrowed_line(const MachineInstruction& instruction) {
  return is_one_of(instruction.sass->name(), {"BSSY", "BSYNC", "NOP", "YIELD", "WARPSYNC"});
}

}  // namespace

BlockHomes::BlockHomes(const Function& function, const Blocks& blocks, const MachineFlow& flow,
                       const LoopNest& loops)
    : function_(function),
      flow_(flow),
      block_of_(blocks_of_statements(function, blocks)),
      successors_(flow_of_ptx(function, blocks, block_of_)),
      nest_(successors_),
      post_dominators_(reversed(successors_), static_cast<u32>(blocks.size())),
      last_counted_(blocks.size(), no_node),
      keeps_branch_(blocks.size()),
      most_votes_(blocks.size()),
      copies_(blocks.size(), 1),
      votes_(flow.blocks.size()),
      loops_(flow.blocks.size(), no_node) {
  survey();
  match_loops(loops);
  std::map<u32, std::vector<u32>> guests;
  for (u32 block = 0; block < flow.blocks.size(); ++block) {
    homes_.push_back(find_home(block));
    if (homes_.back() != no_node) guests[homes_.back()].push_back(block);
  }
  for (const auto& [home, machine_blocks] : guests)
    copies_[home] = count_copies(home, machine_blocks);
}

u32 BlockHomes::origin_of(const MachineInstruction& instruction) const {
  if (counted_.empty() || !function_.holds_line(instruction.line)) return no_node;
  const auto found = std::ranges::lower_bound(counted_, instruction.line, {},
                                              [&](u32 i) { return statement(i).line; });
  return found == counted_.end() ? counted_.back() : *found;
}

BlockHomes::Charge BlockHomes::charge_of(u32 machine_block, size_t index) const {
  const MachineBlock& block = flow_.blocks[machine_block];
  const u32 origin = origin_of(block.instructions[index]), own = block_of_[origin];
  if (index == 0 && block.opener != no_node) machine_block = block.opener;
  const u32 home = homes_[machine_block];
  if (home == no_node) return {origin, 1.0 / copies_[own]};
  // A peeled iteration shares its block with the code before or after the loop.
  if (is_within(loops_[machine_block], home) && is_within(nest_.loop_of(own), home))
    return {origin, 1.0 / copies_[own]};
  // Where it can, an instruction stays with its own statement, and so in its own scope.
  return {run_equally_often(own, home) ? origin : last_counted_[home], 1.0 / copies_[home]};
}

/// An *anchor* is an instruction of which its statement makes exactly one. So the number of anchors
/// shows how often ptxas has copied a statement.
bool BlockHomes::is_anchor(const MachineInstruction& instruction) const {
  const u32 origin = origin_of(instruction);
  if (origin == no_node || statement(origin).line != instruction.line) return false;
  const std::string_view from = statement(origin).name, name = instruction.sass->name();
  if (is_one_of(from, {"tex", "tld4", "suld", "sust"}))
    return is_one_of(name, {"TEX", "TLD", "TLD4", "TXD", "SULD", "SUST"});
  if (is_one_of(from, {"ld", "st", "shfl"}))
    return is_one_of(name, {"LD", "LDG", "LDS", "ST", "STG", "STS", "SHFL"});
  if (is_one_of(from, {"fma", "mul", "add", "sub", "min", "max"}))
    return is_one_of(name, {"FFMA", "FMUL", "FADD", "FMNMX", "DFMA", "DMUL", "DADD"});
  if (from == "cvt") return is_one_of(name, {"F2I", "I2F", "I2FP", "F2F", "FRND"});
  return name == "MUFU" && !has_modifier(statement(origin), {"f64"});
}

/// Whether a block of PTX is in a loop that is nested in `loop`.
bool BlockHomes::is_within(u32 loop, u32 block) const {
  return nest_.loop_of(block) != loop && nest_.holds(loop, nest_.loop_of(block));
}

bool BlockHomes::run_equally_often(u32 a, u32 b) const {
  const auto precedes = [&](u32 first, u32 second) {
    return nest_.dominators().dominates(first, second) && post_dominators_.dominates(second, first);
  };
  return a == b || (nest_.loop_of(a) == nest_.loop_of(b) && (precedes(a, b) || precedes(b, a)));
}

void BlockHomes::survey() {
  for (u32 i = 0; i < function_.fates.size(); ++i) {
    if (function_.fates[i] != Fate::counted) continue;
    counted_.push_back(i);
    last_counted_[block_of_[i]] = i;
  }
  std::set<u32> anchored;
  for (u32 block = 0; block < flow_.blocks.size(); ++block) {
    for (const MachineInstruction& instruction : flow_.blocks[block].instructions) {
      const u32 origin = origin_of(instruction);
      if (origin == no_node || has_borrowed_line(instruction)) continue;
      const u32 own = block_of_[origin];
      if (is_anchor(instruction) && anchored.insert(origin).second) ++anchor_statements_[own];
      if (instruction.sass->guard.empty() || instruction.is_branch())
        most_votes_[own] = std::max(most_votes_[own], ++votes_[block][own]);
    }
    if (const u32 own = branch_block(block); own != no_node) keeps_branch_[own] = true;
  }
}

/// The block of PTX whose conditional branch ends a block of machine code, or no_node.
u32 BlockHomes::branch_block(u32 machine_block) const {
  const MachineInstruction& last = flow_.blocks[machine_block].instructions.back();
  const u32 origin = last.is_branch() ? origin_of(last) : no_node;
  if (origin == no_node) return no_node;
  return is_one_of(statement(origin).name, {"bra", "ret", "exit"}) ? block_of_[origin] : no_node;
}

/// The block of PTX that most of the instructions came from. Those of `loop` have priority, if it
/// is given: the others were moved out of an inner loop, or are computed again to save a register.
u32 BlockHomes::most_voted(u32 machine_block, const u32* loop) const {
  const Counts& votes = votes_[machine_block];
  const auto best = std::ranges::max_element(votes, {}, [&](const auto& vote) {
    return std::pair(loop != nullptr && nest_.loop_of(vote.first) == *loop, vote.second);
  });
  return best == votes.end() ? no_node : best->first;
}

/// A loop of machine code was made from the loop of PTX that the code of its latches is in.
void BlockHomes::match_loops(const LoopNest& loops) {
  for (u32 block = 0; block < flow_.blocks.size(); ++block) {
    if (loops.loop_of(block) == no_node) continue;
    for (const u32 latch : loops.latches(loops.loop_of(block))) {
      const u32 branch = branch_block(latch);
      const u32 own = branch != no_node ? branch : most_voted(latch, nullptr);
      if (own != no_node && is_within(loops_[block], own)) loops_[block] = nest_.loop_of(own);
    }
  }
}

u32 BlockHomes::find_home(u32 machine_block) const {
  const u32 loop = loops_[machine_block];
  u32 home = branch_block(machine_block);
  if (home == no_node) home = most_voted(machine_block, &loop);
  if (home == no_node) return no_node;
  home = before_predicated_branches(machine_block, home);
  if (!is_within(loop, home)) return home;

  // The code is of a loop, but is not in it. With the loop's anchors, it is a peeled iteration.
  std::set<u32> anchored;
  for (const MachineInstruction& instruction : flow_.blocks[machine_block].instructions) {
    if (is_anchor(instruction) && block_of_[origin_of(instruction)] == home)
      anchored.insert(origin_of(instruction));
  }
  if (!anchored.empty() && 2 * anchored.size() >= anchor_statements_.at(home)) return home;
  // Otherwise it prepares the loop, and runs once before it.
  u32 before = home;
  while (before != no_node && (is_within(loop, before) || last_counted_[before] == no_node))
    before = nest_.dominators().parent(before);
  return before == no_node ? home : before;
}

/// ptxas predicates the arms of a short branch, and merges the branches of `a && b`. All of that
/// code then runs as often as the block before the first such branch.
u32 BlockHomes::before_predicated_branches(u32 machine_block, u32 home) const {
  const Counts& votes = votes_[machine_block];
  for (u32 above = nest_.dominators().parent(home);
       above != no_node && !keeps_branch_[above] && nest_.loop_of(above) == nest_.loop_of(home);
       above = nest_.dominators().parent(above)) {
    // A few instructions may only have been moved down to their use.
    const auto vote = votes.find(above);
    if (vote != votes.end() && 2 * vote->second >= most_votes_[above]) home = above;
  }
  return home;
}

/// A warp runs one copy of a block for each execution of its PTX.
u32 BlockHomes::count_copies(u32 home, const std::vector<u32>& machine_blocks) const {
  Counts anchors;                                          // by statement
  std::map<u32, std::map<std::string_view, u32>> opcodes;  // by statement
  u32 branches = 0;
  for (const u32 block : machine_blocks) {
    branches += branch_block(block) == home ? 1 : 0;
    for (const MachineInstruction& instruction : flow_.blocks[block].instructions) {
      const u32 origin = origin_of(instruction);
      if (origin == no_node || nest_.loop_of(block_of_[origin]) != nest_.loop_of(home)) continue;
      if (is_anchor(instruction)) ++anchors[origin];
      if (!has_borrowed_line(instruction) &&
          !is_one_of(statement(origin).name, {"bra", "mov", "ld"}))
        ++opcodes[origin][instruction.sass->opcode];
    }
  }
  std::vector<u32> counts;
  for (const auto& [origin, count] : anchors) counts.push_back(count);
  if (!counts.empty()) return lower_median(counts);
  // With no anchor, the other statements must agree. The loop's counter and test are not copied.
  for (const auto& [origin, of_statement] : opcodes) {
    u32 most = 0;
    for (const auto& [opcode, count] : of_statement) most = std::max(most, count);
    counts.push_back(most);
  }
  constexpr size_t fewest_statements = 3;
  return std::max({1U, branches, counts.size() < fewest_statements ? 1 : lower_median(counts)});
}

}  // namespace instrument
