#include "tools/views/text/changes.hpp"

#include "io/text.hpp"
#include "tools/views/text/verdict.hpp"

namespace tools {
namespace {

using dvrprof::Totals;
using dvrprof::Traffic;
using namespace io;

std::uint64_t l1_misses(const Totals& loads) { return loads.sectors - loads.l1_hits; }
std::uint64_t stored(const Traffic& part) { return part.stores.sectors + part.atomics.sectors; }

std::string count_change(std::uint64_t before, std::uint64_t after) {
  return relative_change(real(before), real(after));
}

std::string rate_change(std::optional<double> before, std::optional<double> after) {
  if (!before || !after) return "";
  return before == after ? "=" : io::signed_decimal(*after - *before, 100, "");
}

class ChangeTable : public TextTable {
 public:
  void add_heading(const char* name) {
    add_section({name, "requests", "", "sectors", "", "lanes", "", "L1 hit", "", "L2 hit", "",
                 "from L2", "from DRAM", "stored"});
  }

  void add(const std::string& name, const Traffic& before, const Traffic& after) {
    const Totals &a = before.totals, &b = after.totals;
    if (a.sectors + stored(before) == 0 && b.sectors + stored(after) == 0) return;
    add_row({"  " + name, grouped(b.requests), count_change(a.requests, b.requests),
             grouped(b.sectors), count_change(a.sectors, b.sectors), percent(b.branching_rate()),
             rate_change(a.branching_rate(), b.branching_rate()), percent(b.l1_hit_rate()),
             rate_change(a.l1_hit_rate(), b.l1_hit_rate()), percent(b.l2_hit_rate()),
             rate_change(a.l2_hit_rate(), b.l2_hit_rate()),
             count_change(l1_misses(a), l1_misses(b)), count_change(a.dram_sectors, b.dram_sectors),
             count_change(stored(before), stored(after))});
  }
};

struct Pair {
  std::string name;
  /// All zero for a report that lacks this allocation, pass, scope or line.
  Traffic before, after;
};

template <class Part, class Name>
std::vector<Pair> pair_up(const std::vector<Part>& before, const std::vector<Part>& after,
                          const Name& name_of) {
  std::vector<Pair> pairs;
  std::map<std::string, std::size_t> indices;
  for (const auto& [parts, side] : {std::pair{&after, &Pair::after}, {&before, &Pair::before}}) {
    for (const Part& part : *parts) {
      const auto [index, fresh] = indices.emplace(name_of(part), pairs.size());
      if (fresh) pairs.push_back({index->first, {}, {}});
      pairs[index->second].*side = part;
    }
  }
  return pairs;
}

constexpr auto own_name = [](const auto& part) { return part.name; };

/// Calls visit(key, before, after) for each total of the frame that is not zero in both.
template <class Visit>
void for_each_total(const ReportData& before, const ReportData& after, const Visit& visit) {
  const auto add_row = [&](const std::string& key, std::uint64_t old, std::uint64_t total) {
    if (old != 0 || total != 0) visit(key, old, total);
  };
  const auto add_rows = [&](const std::string& key, const auto& old, const auto& part) {
    using Part = std::decay_t<decltype(part)>;
    dvrprof::detail::for_each_count(part, [&](const auto& entry, std::uint64_t total) {
      add_row(key + '.' + entry.name, old.*entry.template member_of<Part>(), total);
    });
  };
  add_rows("totals", before.totals, after.totals);
  add_rows("l1_misses", before.l1_misses, after.l1_misses);
  add_rows("stores", before.stores, after.stores);
  add_rows("atomics", before.atomics, after.atomics);
  add_rows("local", before.local, after.local);
  if (before.code && after.code) {
    const dvrprof::CodeTotals &old = *before.code, &code = *after.code;
    add_rows("code", old, code);
    if (old.machine_instructions && code.machine_instructions)
      add_row("code.machine_instructions", *old.machine_instructions, *code.machine_instructions);
  }
}

std::string total_changes(const ReportData& before, const ReportData& after) {
  TextTable table;
  table.add_row({"Count", "total", ""});
  for_each_total(before, after, [&](const std::string& key, std::uint64_t old, std::uint64_t now) {
    table.add_row({"  " + key, grouped(now), count_change(old, now)});
  });
  return '\n' + table.text();
}

/// A table of both reports' totals without their change, for reports that cannot be compared.
std::string recorded_totals(const ReportData& before, const ReportData& after) {
  TextTable table;
  table.add_row({"What was recorded", "before", "after"});
  for_each_total(before, after, [&](const std::string& key, std::uint64_t old, std::uint64_t now) {
    table.add_row({"  " + key, grouped(old), grouped(now)});
  });
  return '\n' + table.text();
}

/// The "Before:" and "After:" lines, with the warnings of a report that is incomplete or empty.
std::string describe_sources(const NamedReport& before, const NamedReport& after) {
  std::string text;
  for (const auto& [role, source] : {std::pair{"Before: ", &before}, {"After:  ", &after}}) {
    const ReportData& report = source->report;
    text += role + printable(source->name) +
            (report.labels.empty() ? "" : " (" + describe_labels(report) + ')') +
            (report.complete ? "\n" : ", INCOMPLETE\n");
    if (!report.complete || !has_counts(report)) text += describe_warnings(report);
  }
  return text;
}

std::string cost_changes(const ReportData& before, const ReportData& after) {
  if (!before.cost || !after.cost || !have_like_costs(before, after)) return "";
  using dvrprof::detail::duration;
  TextTable table;
  const std::string time = time_name(after);
  const auto add_rows = [&](const char* heading, const auto& old, const auto& parts) {
    std::map<std::string, std::pair<double, double>> seconds;
    for (const auto& [name, part] : old) seconds[name].first = part;
    for (const auto& [name, part] : parts) seconds[name].second = part;
    table.add_section({"Modelled " + time + " by " + heading, time, ""});
    for (const auto& [name, pair] : seconds) {
      if (pair.first >= 0.005 * before.cost->seconds || pair.second >= 0.005 * after.cost->seconds)
        table.add_row(
            {"  " + name, duration(pair.second), relative_change(pair.first, pair.second)});
    }
  };
  add_rows("unit, each alone", before.cost->units, after.cost->units);
  const auto by_buffer = [](const ReportData& report) {
    std::map<std::string, double> seconds;
    for (const dvrprof::NamedCost& buffer : report.cost->buffers)
      seconds[buffer.name] = buffer.seconds;
    return seconds;
  };
  add_rows("buffer", by_buffer(before), by_buffer(after));
  return table.text();
}

std::string counter_changes(const ReportData& before, const ReportData& after) {
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> totals;
  for (const dvrprof::CounterReport& counter : before.counters)
    totals[counter.name].first = counter.total;
  for (const dvrprof::CounterReport& counter : after.counters)
    totals[counter.name].second = counter.total;
  if (totals.empty()) return "";
  TextTable table;
  table.add_row({"Counter", "total", ""});
  for (const auto& [name, total] : totals)
    table.add_row({"  " + name, grouped(total.second), count_change(total.first, total.second)});
  return '\n' + table.text();
}

std::string loop_changes(const ReportData& before, const ReportData& after) {
  const dvrprof::LoopReport none;
  std::map<std::string, std::pair<const dvrprof::LoopReport*, const dvrprof::LoopReport*>> loops;
  for (const dvrprof::LoopReport& loop : before.loops) loops[loop.name] = {&loop, &none};
  for (const dvrprof::LoopReport& loop : after.loops)
    loops.try_emplace(loop.name, &none, &none).first->second.second = &loop;
  if (loops.empty()) return "";
  TextTable table;
  table.add_row({"Loop", "iterations", "", "utilisation", ""});
  for (const auto& [name, pair] : loops) {
    const auto [a, b] = pair;
    table.add_row({"  " + name, grouped(b->iterations), count_change(a->iterations, b->iterations),
                   percent(b->utilisation()), rate_change(a->utilisation(), b->utilisation())});
  }
  return '\n' + table.text();
}

}  // namespace

std::string describe_changes(const NamedReport& before, const NamedReport& after) {
  const ReportData& a = before.report;
  const ReportData& b = after.report;
  if (const std::string why = why_not_comparable(before, after); !why.empty()) {
    return printable(why) + ", so no change is shown.\n" + describe_sources(before, after) +
           recorded_totals(a, b);
  }
  ChangeTable table;
  table.add_heading("Allocation");
  for (const Pair& pair : pair_up(a.allocations, b.allocations, own_name))
    table.add(pair.name, pair.before, pair.after);
  table.add("all", a, b);
  if (!a.passes.empty() || !b.passes.empty()) table.add_heading("Pass");
  for (const Pair& pair : pair_up(a.passes, b.passes, own_name))
    table.add(pair.name, pair.before, pair.after);
  if (!a.scopes.empty() || !b.scopes.empty()) table.add_heading("Scope");
  for (const Pair& pair : pair_up(a.scopes, b.scopes, own_name))
    table.add(pair.name, pair.before, pair.after);

  std::vector<Pair> lines = pair_up(a.sites, b.sites, [](const dvrprof::SiteReport& site) {
    std::string name = site.file + (site.line == 0 ? "" : ':' + std::to_string(site.line));
    for (const dvrprof::SourceLocation& caller : site.callers)
      name += " < " + dvrprof::detail::describe_line(caller.file, caller.line);
    return name;
  });
  const auto moved = [](const Pair& pair) {
    const Totals &x = pair.before.totals, &y = pair.after.totals;
    return std::abs(real(y.sectors) - real(x.sectors)) +
           std::abs(real(l1_misses(y)) - real(l1_misses(x))) +
           std::abs(real(stored(pair.after)) - real(stored(pair.before)));
  };
  std::stable_sort(lines.begin(), lines.end(),
                   [&](const Pair& x, const Pair& y) { return moved(x) > moved(y); });
  for (std::size_t i = 0; i < std::min<std::size_t>(lines.size(), 8) && moved(lines[i]) != 0; ++i) {
    if (i == 0) table.add_heading("Most changed lines");
    table.add(dvrprof::detail::describe_line(lines[i].name, 0), lines[i].before, lines[i].after);
  }

  return describe_differences(before, after) + describe_verdict(a, b) + '\n' +
         describe_sources(before, after) +
         "Each figure is that after, and then its change. Rates change by points.\n" +
         cost_changes(a, b) + table.text() + total_changes(a, b) + counter_changes(a, b) +
         loop_changes(a, b);
}

}  // namespace tools
