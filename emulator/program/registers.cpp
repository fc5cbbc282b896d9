// Packs PTX's thousands of virtual registers into a few slots, so that a warp's registers stay in
// the CPU's cache.
#include <algorithm>
#include <queue>

#include "emulator/program/program.hpp"

namespace emulator {
namespace {

struct Interval {
  u32 begin = no_pc, end = 0;
  u8 cell = 0;
  void cover(u32 pc) { begin = std::min(begin, pc), end = std::max(end, pc); }
};

// Calls f(operand, written) for the registers of `in`, sources first. A guarded write also counts
// as a read.
template <class F>
void for_registers(Instruction& in, F f) {
  if (in.guarded) f(in.guard, false);
  for (int i = in.count - 1; i >= 0; i--)
    if (in.op[i].bank == Operand::registers) f(in.op[i], i < in.dsts && !in.guarded);
}

std::vector<Interval> live_intervals(Function& function) {
  std::vector<Instruction>& code = function.code;
  std::vector<u32> block_at(code.size()), begins{0};
  for (u32 pc = 0; pc < code.size(); pc++) {
    block_at[pc] = begins.size() - 1;
    if (code[pc].flow >= Flow::loop) begins.push_back(pc + 1);
  }
  std::vector<std::vector<u32>> predecessors(begins.size());
  std::vector<std::vector<u32>> written_in(function.register_count),
      live_into(function.register_count);
  std::vector<Interval> intervals(function.register_count);
  for (u32 pc = 0; pc < code.size(); pc++) {
    u32 block = block_at[pc];
    if (code[pc].flow == Flow::loop) predecessors[block + 1].push_back(block);
    for_targets(function, code[pc],
                [&](u32 target) { predecessors[block_at[target]].push_back(block); });
    for_registers(code[pc], [&](Operand& operand, bool written) {
      u32 r = operand.offset;
      intervals[r].cover(pc);
      intervals[r].cell = operand.cell;
      if (written)
        written_in[r].push_back(block);
      else if (written_in[r].empty() || written_in[r].back() != block)
        live_into[r].push_back(block);
    });
  }
  // Walk back from each read to the writes that reach it.
  std::vector<u32> writes(begins.size(), no_pc), visited(begins.size(), no_pc);
  for (u32 r = 0; r < function.register_count; r++) {
    for (u32 block : written_in[r]) writes[block] = r;
    for (std::vector<u32>& work = live_into[r]; !work.empty();) {
      u32 block = work.back();
      work.pop_back();
      if (visited[block] == r) continue;
      visited[block] = r;
      intervals[r].cover(begins[block]);
      for (u32 before : predecessors[block]) {
        intervals[r].cover(begins[before + 1] - 1);
        if (writes[before] != r) work.push_back(before);
      }
    }
  }
  return intervals;
}

}  // namespace

void allocate_registers(Function& function) {
  std::vector<Interval> intervals = live_intervals(function);
  std::vector<u32> by_begin, offsets(intervals.size());
  for (u32 r = 1; r < intervals.size(); r++)
    if (intervals[r].begin != no_pc) by_begin.push_back(r);
  std::sort(by_begin.begin(), by_begin.end(),
            [&](u32 a, u32 b) { return intervals[a].begin < intervals[b].begin; });

  // Slots are reused only by registers of the same width, so a lane never overwrites another lane's
  // value.
  std::map<u8, std::vector<u32>> unused;
  std::priority_queue<std::pair<u32, u32>, std::vector<std::pair<u32, u32>>, std::greater<>> active;
  u32 size = 8 * warp_size;  // register 0 stays at offset 0
  for (u32 r : by_begin) {
    for (; !active.empty() && active.top().first < intervals[r].begin; active.pop())
      unused[intervals[active.top().second].cell].push_back(offsets[active.top().second]);
    u8 cell = intervals[r].cell;
    std::vector<u32>& slots = unused[cell];
    if (slots.empty()) {
      u32 slot_bytes = cell ? cell * warp_size : u32{sizeof(u32)},
          end = size + std::max<u32>(slot_bytes, sizeof(Row));
      for (; size < end; size += slot_bytes) slots.push_back(size);
    }
    offsets[r] = slots.back();
    slots.pop_back();
    active.push({intervals[r].end, r});
  }
  function.register_bytes = size;
  for (Instruction& in : function.code)
    for_registers(in, [&](Operand& operand, bool) { operand.offset = offsets[operand.offset]; });
}

}  // namespace emulator
