#include "capture/instrument/clocks.hpp"

#include <fmt/format.h>

#include "capture/instrument/link_recorder.hpp"
#include "capture/instrument/source_lines.hpp"
#include "capture/instrument/statements.hpp"
#include "dvrprof/trace/warp_clocks.hpp"

namespace instrument {
namespace {

using dvrprof::detail::WarpClocks;

/// The sums of a block's warps take at most this many words of shared memory.
constexpr u32 most_sums = 512;

/// The statements from `begin` up to `end`, which run one after another.
struct StatementRun {
  size_t begin, end;
  bool loads = false, calls = false, is_in_loop = false;
};

std::vector<StatementRun> runs_of(const ptx::ParsedFunction& function) {
  const std::vector<ptx::Statement>& statements = function.statements;
  std::set<size_t> starts = {0, statements.size()};
  for (const std::vector<u32>& table : function.tables) starts.insert(table.begin(), table.end());
  for (size_t i = 0; i < statements.size(); ++i) {
    if (is_jump_or_exit(statements[i])) starts.insert(i + 1);
    if (statements[i].name == "bra") starts.insert(statements[i].target);
  }
  std::vector<StatementRun> runs;
  for (auto start = starts.begin(); *start != statements.size(); ++start) {
    StatementRun& run = runs.emplace_back(StatementRun{*start, *std::next(start)});
    for (size_t i = run.begin; i < run.end; ++i) {
      const ptx::Statement& statement = statements[i];
      run.calls |= statement.name == "call";
      run.loads |= run.calls || is_fetch(statement) ||
                   (is_one_of(statement.name, {"ld", "ldu", "atom"}) &&
                    !has_modifier(statement, {"param", "const"}));
    }
    const ptx::Statement& last = statements[run.end - 1];
    for (auto before = runs.rbegin();
         last.name == "bra" && before != runs.rend() && before->begin >= last.target; ++before)
      before->is_in_loop = true;
  }
  return runs;
}

/// Opens a scope in which `warp` is the warp's index in its block, and `row` its row of the table.
std::string open_row(u32 warps_per_block, u32 row_bytes) {
  return fmt::format(
      "{{ .reg .b32 dvrprof_warp, dvrprof_a, dvrprof_b, dvrprof_c; .reg .b64 dvrprof_row, "
      "dvrprof_value; "
      "mov.u32 dvrprof_a, %tid.z; mov.u32 dvrprof_b, %ntid.y; mov.u32 dvrprof_c, %tid.y; "
      "mad.lo.u32 dvrprof_a, dvrprof_a, dvrprof_b, dvrprof_c; mov.u32 dvrprof_b, %ntid.x; mov.u32 "
      "dvrprof_c, %tid.x; "
      "mad.lo.u32 dvrprof_a, dvrprof_a, dvrprof_b, dvrprof_c; shr.u32 dvrprof_warp, dvrprof_a, 5; "
      "mov.u32 dvrprof_a, %ctaid.z; mov.u32 dvrprof_b, %nctaid.y; mov.u32 dvrprof_c, %ctaid.y; "
      "mad.lo.u32 dvrprof_a, dvrprof_a, dvrprof_b, dvrprof_c; mov.u32 dvrprof_b, %nctaid.x; "
      "mov.u32 dvrprof_c, %ctaid.x; "
      "mad.lo.u32 dvrprof_a, dvrprof_a, dvrprof_b, dvrprof_c; mad.lo.u32 dvrprof_a, dvrprof_a, {}, "
      "dvrprof_warp; "
      "ld.const.u64 dvrprof_row, [{}]; mad.wide.u32 dvrprof_row, dvrprof_a, {}, dvrprof_row; ",
      warps_per_block, table_symbol, row_bytes);
}

std::string store_clock(const std::string& guard, const char* clock, size_t offset) {
  return fmt::format("mov.u64 dvrprof_value, {}; {}st.global.u64 [dvrprof_row+{}], dvrprof_value; ",
                     clock, guard, offset);
}

/// Every active lane loads and stores the sum. A leader with a reduction would become a branch, and
/// a volatile load would bring a YIELD, which changes where lanes rejoin. The load and the store
/// have addresses that ptxas cannot prove equal, so that it keeps no sum in a lane's register.
std::string add_to_sum(size_t sum) {
  return fmt::format(
      " {{ .reg .b32 dvrprof_now, dvrprof_sum; mov.u32 dvrprof_now, %clock; sub.u32 dvrprof_now, "
      "dvrprof_now, %dvrprof_clock; "
      "ld.shared.u32 dvrprof_sum, [%dvrprof_same_sums+{0}]; add.u32 dvrprof_sum, dvrprof_sum, "
      "dvrprof_now; "
      "st.shared.u32 [%dvrprof_sums+{0}], dvrprof_sum; }} ",
      4 * sum);
}

void count_statements(const BareKernel::Function& function, size_t begin, size_t end,
                      const SourceLines& lines, LineStatements& counts) {
  for (size_t i = begin; i < end; ++i)
    ++counts[dvrprof::detail::InlinedLine::of(
        lines.site(function.text, function.parsed, function.parsed.statements[i].location))];
}

/// A run that makes a call is taken to hold all of the kernel's callees.
std::vector<LineStatements> lines_of(const BareKernel& bare, const std::vector<StatementRun>& runs,
                                     size_t timed) {
  LineStatements of_callees;
  for (const BareKernel::Function& function : bare.functions()) {
    if (&function != &bare.kernel())
      count_statements(function, 0, function.parsed.statements.size(),
                       SourceLines(*function.text.module), of_callees);
  }
  const SourceLines lines(*bare.kernel().text.module);
  std::vector<LineStatements> parts(timed + 1);
  for (size_t i = 0; i < runs.size(); ++i) {
    LineStatements& part = parts[std::min(i, timed)];
    count_statements(bare.kernel(), runs[i].begin, runs[i].end, lines, part);
    if (runs[i].calls) part.insert(of_callees.begin(), of_callees.end());
  }
  return parts;
}

}  // namespace

ClockedKernel add_clocks(const BareKernel& bare, u32 registers, u32 warps_per_block,
                         bool times_blocks) {
  const ptx::ParsedFunction& kernel = bare.kernel().parsed;
  std::vector<StatementRun> runs = runs_of(kernel);
  std::ranges::stable_sort(runs, std::greater(), [](const StatementRun& run) {
    return std::pair(run.loads, run.is_in_loop);
  });
  const size_t timed = !times_blocks
                           ? 0
                           : std::min<size_t>(std::ranges::count(runs, true, &StatementRun::loads),
                                              most_sums / warps_per_block);
  const auto row_bytes = static_cast<u32>(sizeof(WarpClocks) + ptx::round_up(4 * timed, 8));

  BareKernel::UnitEdits all_edits = bare.begin_edits();
  bare.limit_registers(same_occupancy_limit(registers), all_edits);
  Edits& edits = all_edits[bare.kernel().unit];
  std::string start = open_row(warps_per_block, row_bytes);
  if (timed != 0) {
    start = fmt::format(
        " .shared .align 4 .b32 dvrprof_all_sums[{}]; .reg .b32 %dvrprof_sums, %dvrprof_same_sums, "
        "%dvrprof_clock; {}"
        "mov.u32 %dvrprof_sums, dvrprof_all_sums; mad.lo.u32 %dvrprof_sums, dvrprof_warp, {}, "
        "%dvrprof_sums; "
        // A row is aligned to 8 bytes, so this adds 0.
        "cvt.u32.u64 dvrprof_a, dvrprof_row; and.b32 dvrprof_a, dvrprof_a, 4; "
        "add.u32 %dvrprof_same_sums, %dvrprof_sums, dvrprof_a; ",
        timed * warps_per_block, start, 4 * timed);
  }
  for (size_t sum = 0; sum < timed; ++sum)
    start += fmt::format("st.shared.u32 [%dvrprof_sums+{}], 0; ", 4 * sum);
  start += fmt::format("mov.u32 dvrprof_a, %smid; st.global.u32 [dvrprof_row+{}], dvrprof_a; ",
                       offsetof(WarpClocks, sm)) +
           store_clock("", "%globaltimer", offsetof(WarpClocks, start_ns)) +
           store_clock("", "%clock64", offsetof(WarpClocks, start_cycle));
  edits.insert(kernel.body + 1, start + "} ");

  for (size_t sum = 0; sum < timed; ++sum) {
    const ptx::Statement& last = kernel.statements[runs[sum].end - 1];
    edits.insert(&kernel.statements[runs[sum].begin].text.front(),
                 "mov.u32 %dvrprof_clock, %clock; ");
    edits.insert(last.text.data() + (is_jump_or_exit(last) ? 0 : last.text.size()),
                 add_to_sum(sum));
  }
  // Lanes that leave apart each store the row, and the last of them stays.
  for (const ptx::Statement& statement : kernel.statements) {
    if (!is_one_of(statement.name, {"ret", "exit"})) continue;
    const std::string guard(
        statement.text.substr(0, statement.opcode.data() - statement.text.data()));
    std::string end = open_row(warps_per_block, row_bytes) +
                      store_clock(guard, "%clock64", offsetof(WarpClocks, end_cycle)) +
                      store_clock(guard, "%globaltimer", offsetof(WarpClocks, end_ns));
    for (size_t sum = 0; sum < timed; ++sum) {
      end += fmt::format(
          "ld.shared.u32 dvrprof_a, [%dvrprof_same_sums+{}]; {}st.global.u32 [dvrprof_row+{}], "
          "dvrprof_a; ",
          4 * sum, guard, sizeof(WarpClocks) + 4 * sum);
    }
    edits.insert(&statement.text.front(), end + "} ");
  }
  return {bare.edited(std::move(all_edits)), row_bytes,
          timed == 0 ? std::vector<LineStatements>() : lines_of(bare, runs, timed)};
}

}  // namespace instrument
