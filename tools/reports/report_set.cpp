#include "tools/reports/report_set.hpp"

#include <fmt/ranges.h>

#include <dvrprof/detail/parallel.hpp>
#include <set>

namespace tools {
namespace {

using namespace dvrprof::detail;

std::string size_of(const ReportData& report) {
  return fmt::format("{}x{}", report.width, report.height);
}

std::string sample_of(const ReportData& report) {
  const auto& [region, taken, period, in_runs] = report.sample;
  return (region.width == 0 ? "the whole frame" : "the region " + describe_region(region)) +
         (taken == period ? "" : fmt::format(" in {} of {} blocks", taken, period));
}

std::string label_of(const NamedReport& source, const std::string& key) {
  const auto found = source.report.labels.find(key);
  return found == source.report.labels.end() ? "" : found->second;
}

}  // namespace

void refuse(const NamedReport& a, const NamedReport& b, const char* action,
            const std::vector<std::string>& reasons) {
  throw std::runtime_error(
      fmt::format("cannot {} {} and {}: {}", action, a.name, b.name, fmt::join(reasons, "; ")));
}

std::optional<std::string> sample_difference(const ReportData& a, const ReportData& b) {
  if (sample_of(a) == sample_of(b)) return std::nullopt;
  return "they cover " + sample_of(a) + " and " + sample_of(b);
}

std::optional<std::string> model_difference(const ReportData& a, const ReportData& b) {
  if (a.model != b.model) {
    return fmt::format(
        "they come from versions {} and {} of dvrprof's model, which give other times, hit rates "
        "and counts of textures",
        a.model, b.model);
  }
  if (a.gpu.l2_fetch_bytes == b.gpu.l2_fetch_bytes) return std::nullopt;
  return fmt::format(
      "L2 fetches {} and {} bytes in their models (l2_fetch_bytes), which changes L2's hits and "
      "DRAM's traffic",
      a.gpu.l2_fetch_bytes, b.gpu.l2_fetch_bytes);
}

std::vector<std::string> replay_differences(const ReportData& a, const ReportData& b) {
  std::vector<std::string> found;
  const auto warmth = [](const ReportData& report) {
    return report.replay.warm_l2 ? "warm" : "cold";
  };
  if (a.replay.warm_l2 != b.replay.warm_l2)
    found.push_back(std::string("L2 began ") + warmth(a) + " in one and " + warmth(b) +
                    " in the other (warm_l2), which changes the traffic from DRAM");
  const auto drift = [](const ReportData& report) {
    return Json{report.replay.drift, report.replay.warp_drift}.dump();
  };
  if (drift(a) != drift(b))
    found.push_back("the drift of blocks and of warps is " + drift(a) + " and " + drift(b) +
                    ", which changes the hit rates");
  return found;
}

std::vector<NamedReport> load_reports(const std::vector<std::string>& paths, WantedMaps maps) {
  std::vector<NamedReport> reports(paths.size());
  parallel_for(thread_count(0), paths.size(),
               [&](u64 i) { reports[i] = {paths[i], load_folded_report(paths[i], maps)}; });
  return reports;
}

std::vector<std::string> misfits(const NamedReport& a, const NamedReport& b) {
  std::vector<std::string> found;
  const auto compare = [&](const std::string& what, const std::string& x, const std::string& y) {
    if (x != y) found.push_back(what + ' ' + x + " and " + y);
    return x != y;
  };
  compare("the frames are", size_of(a.report), size_of(b.report));
  if (const auto samples = sample_difference(a.report, b.report)) found.push_back(*samples);
  // One card has different names as a preset and from the driver, so only parameters are compared.
  Json x = gpu_to_json(a.report.gpu);
  Json y = gpu_to_json(b.report.gpu);
  Json keys = x;
  keys.update(y);
  keys.erase("name");
  keys.erase("l2_fetch_bytes");  // it changed between releases; model_difference() reports it
  // A report with no modelled time stores no GPU rates (clock, bandwidths), so those are compared
  // only if both have them. In a report with a time, an absent rate means the default.
  const bool have_costs = a.report.cost && b.report.cost;
  for_each_rate(a.report.gpu, [&](const char* key, const auto& /*member*/, u64, u64) {
    if (!have_costs && (!x.contains(key) || !y.contains(key))) keys.erase(key);
  });
  const std::string names = a.report.gpu.name == b.report.gpu.name
                                ? ""
                                : " (" + a.report.gpu.name + " and " + b.report.gpu.name + ')';
  for (const auto& item : keys.items()) {
    const auto text = [&](Json& gpu) {
      return gpu[item.key()].is_null() ? "unset" : gpu[item.key()].dump();
    };
    if (compare("the modelled GPUs" + names + " have " + item.key(), text(x), text(y))) break;
  }
  return found;
}

std::vector<std::string> all_differences(const NamedReport& a, const NamedReport& b) {
  std::vector<std::string> found = misfits(a, b);
  for (std::string& text : replay_differences(a.report, b.report)) found.push_back(std::move(text));
  if (const auto models = model_difference(a.report, b.report)) found.push_back(*models);
  if (a.report.backend != b.report.backend)
    found.push_back("they were captured in different ways: " + a.report.backend + " and " +
                    b.report.backend);
  if (assumes_registers(a.report) != assumes_registers(b.report)) {
    found.push_back("the registers, and so the occupancy, are only assumed in " +
                    (assumes_registers(a.report) ? a.name : b.name));
  }
  return found;
}

std::string describe_differences(const NamedReport& a, const NamedReport& b) {
  std::string text;
  for (const std::string& difference : all_differences(a, b))
    text += "Note: " + printable(difference) + ".\n";
  return text;
}

void warn_of_unlike_sum(NamedReport& sum, const NamedReport& more) {
  std::vector<std::string>& warnings = sum.report.warnings;
  sum.report.is_unlike_sum |= more.report.is_unlike_sum;
  for (const std::string& difference : all_differences(sum, more)) {
    sum.report.is_unlike_sum = true;
    const std::string warning = unlike_sum_warning + difference;
    if (std::count(warnings.begin(), warnings.end(), warning) == 0) warnings.push_back(warning);
  }
}

void require_fit(const NamedReport& a, const NamedReport& b, const char* action) {
  if (const auto reasons = misfits(a, b); !reasons.empty()) refuse(a, b, action, reasons);
}

void require_same_size(const NamedReport& a, const NamedReport& b, const char* action) {
  if (size_of(a.report) != size_of(b.report)) refuse(a, b, action, {misfits(a, b).front()});
}

std::vector<std::string> varying_labels(const std::vector<NamedReport>& reports) {
  std::set<std::string> keys;
  for (const NamedReport& source : reports) {
    for (const auto& label : source.report.labels) keys.insert(label.first);
  }
  // A label divides the reports into groups of equal value. That grouping is written as, for each
  // report, the index of the first report in its group.
  std::set<std::vector<std::size_t>> groupings;
  std::vector<std::string> varying;
  for (const std::string& key : keys) {
    std::map<std::string, std::size_t> firsts;
    std::vector<std::size_t> grouping;
    for (const NamedReport& source : reports)
      grouping.push_back(firsts.emplace(label_of(source, key), grouping.size()).first->second);
    const auto is_shared = [&](const auto& value) {
      return !value.first.empty() && std::count(grouping.begin(), grouping.end(), value.second) > 1;
    };
    const bool repeats =
        !groupings.insert(grouping).second && std::all_of(firsts.begin(), firsts.end(), is_shared);
    if (firsts.size() > 1 && !repeats) varying.push_back(key);
  }
  return varying;
}

std::vector<std::string> captions(const std::vector<NamedReport>& reports) {
  const std::vector<std::string> keys = varying_labels(reports);
  std::vector<std::string> texts;
  for (const NamedReport& source : reports) {
    std::string& text = texts.emplace_back();
    for (const std::string& key : keys) {
      const std::string value = label_of(source, key);
      if (!value.empty()) text.append(text.empty() ? "" : ", ").append(key).append(" = " + value);
    }
  }
  const bool distinct = std::set(texts.begin(), texts.end()).size() == texts.size();
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!distinct || texts[i].empty()) texts[i] = reports[i].name;
  }
  return texts;
}

std::vector<std::string> part_names(MetricKind::Of of, const std::vector<NamedReport>& reports) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const NamedReport& source : reports) {
    for (const std::string& name : part_names(of, source.report)) {
      if (seen.insert(name).second) names.push_back(name);
    }
  }
  return names;
}

}  // namespace tools
