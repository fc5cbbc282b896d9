#include "tools/views/text/verdict.hpp"

#include <cmath>
#include <set>

#include "io/text.hpp"

namespace tools {
namespace {

using dvrprof::Traffic;
using dvrprof::detail::duration;
using dvrprof::detail::has_counts;
using dvrprof::detail::time_name;
using dvrprof::detail::unit_title;

/// The counts of a frame or of an allocation that `dvrprof check` compares.
struct Figures {
  std::uint64_t requests = 0, sectors = 0, l1_misses = 0, l2_misses = 0;
  std::uint64_t l2_bytes = 0, dram_bytes = 0;
  dvrprof::Totals loads;

  explicit Figures(const Traffic& traffic, std::uint64_t written_sectors = 0)
      : requests(traffic.totals.requests),
        sectors(traffic.totals.sectors),
        l1_misses(traffic.totals.sectors - traffic.totals.l1_hits),
        l2_misses(l1_misses - traffic.totals.l2_hits),
        l2_bytes(32 * (l1_misses + traffic.stores.sectors + traffic.atomics.sectors)),
        dram_bytes(32 * (traffic.totals.dram_sectors + written_sectors)),
        loads(traffic.totals) {}
};

/// The figures of `report`. Writes to DRAM count only if both reports have a cost, which has them.
Figures figures_of(const ReportData& report, const ReportData& other) {
  return Figures(report, report.cost && other.cost ? report.cost->written_sectors : 0);
}

std::string bytes_text(std::uint64_t bytes) {
  return bytes < 1000000 ? io::grouped(bytes) + " bytes"
                         : io::one_decimal(real(bytes), 1e-6, " MB");
}

/// Why the two modelled times do not measure the same thing, or nothing if they do.
std::string why_times_are_unlike(const ReportData& a, const ReportData& b) {
  if (!a.cost || !b.cost)
    return std::string(a.cost || b.cost ? "only one" : "neither") + " report has a modelled time";
  if (const auto models = model_difference(a, b)) return *models;
  if (a.cost->unseen != b.cost->unseen)
    return "the captures (" + a.backend + " and " + b.backend + ") see different units of the GPU";
  const auto has_machine_code = [](const ReportData& report) {
    return report.code && report.code->machine_instructions;
  };
  if (has_machine_code(a) != has_machine_code(b))
    return "one report counts machine code, and the other, made without nvdisasm, only PTX";
  return "";
}

/// The measured times of two reports.
struct MeasuredChange {
  /// Empty unless both reports have one.
  static std::optional<MeasuredChange> of(const ReportData& a, const ReportData& b) {
    if (!a.measured || !b.measured) return {};
    return {{a.measured->seconds, b.measured->seconds,
             a.measured->spread_seconds + b.measured->spread_seconds}};
  }

  /// Two runs of a program differ by more than its repeats within one run do.
  bool is_noise() const { return std::abs(after - before) <= std::max(spreads, 0.01 * before); }

  double before, after, spreads;
};

/// Whether the reports' register counts differ while one of them only assumes its counts.
bool assumes_other_registers(const ReportData& a, const ReportData& b) {
  const auto counts = [](const ReportData& report) {
    std::set<std::uint32_t> found;
    for (const dvrprof::LaunchReport& launch : report.launches)
      found.insert(launch.registers_per_thread);
    return found;
  };
  return dvrprof::detail::assumes_registers(a) != dvrprof::detail::assumes_registers(b) &&
         counts(a) != counts(b);
}

/// Throws unless Judge can make all its comparisons. If neither report has a modelled time, as in
/// older releases, they are accepted and judged by their counts alone.
void require_judgeable(const NamedReport& baseline, const NamedReport& current) {
  for (const NamedReport* source : {&baseline, &current}) {
    const ReportData& report = source->report;
    const char* const flaw = !has_counts(report)    ? " has no counts"
                             : !report.complete     ? " is incomplete"
                             : report.is_unlike_sum ? " is a sum of unlike reports"
                                                    : nullptr;
    if (flaw == nullptr) continue;
    std::string message = source->name + flaw + ", so it cannot be checked; profile it again";
    for (const std::string& warning : report.warnings) message += ". Its warning: " + warning;
    throw std::runtime_error(message);
  }
  const ReportData &a = baseline.report, &b = current.report;
  std::vector<std::string> reasons = misfits(baseline, current);
  for (std::string& reason : replay_differences(a, b)) reasons.push_back(std::move(reason));
  const std::string of_times =
      a.cost || b.cost ? why_times_are_unlike(a, b) : model_difference(a, b).value_or("");
  if (!of_times.empty()) reasons.push_back(of_times);
  if (assumes_other_registers(a, b))
    reasons.emplace_back("the registers differ, and one report only assumes its count of them");
  if (reasons.empty()) return;
  reasons.emplace_back("profile the baseline again, with the same dvrprof, capture and options");
  refuse(baseline, current, "compare", reasons);
}

/// Collects in `found` the regressions between two reports that have passed require_judgeable().
class Judge {
 public:
  Judge(const ReportData& before, const ReportData& after, const Thresholds& thresholds)
      : thresholds_(thresholds),
        before_(figures_of(before, after)),
        after_(figures_of(after, before)) {
    if (const std::optional<MeasuredChange> measured = MeasuredChange::of(before, after)) {
      if (!measured->is_noise()) judge_time("measured time", measured->before, measured->after);
    } else if (before.cost && after.cost) {
      judge_time(std::string("modelled ") + time_name(after), before.cost->seconds,
                 after.cost->seconds);
    }
    judge("the frame", before_, after_, 0);
    for (const dvrprof::AllocationReport& part : after.allocations) {
      for (const dvrprof::AllocationReport& old : before.allocations) {
        // An allocation that is new, or only renamed, is judged as part of the frame's totals.
        if (old.name == part.name && old.totals.requests != 0)
          judge(io::printable(part.name), Figures(old), Figures(part), thresholds.least_share);
      }
    }
  }

  std::vector<std::string> found;

 private:
  using Count = std::uint64_t Figures::*;

  void judge_time(const std::string& name, double old, double now) {
    is_faster_ = 100 * (old - now) > thresholds_.percent * old;
    if (100 * (now - old) > thresholds_.percent * old) {
      found.push_back("the frame: the " + name + " rose from " + duration(old) + " to " +
                      duration(now) + " (" + relative_change(old, now) + ')');
    }
  }

  /// Whether `count` grew from `a` to `b` while the frame's total did not fall to make up for it.
  bool grows_in_vain(const Figures& a, const Figures& b, Count count) const {
    return b.*count > a.*count && after_.*count >= before_.*count;
  }

  void judge(const std::string& name, const Figures& a, const Figures& b, double least_share) {
    const auto matters = [&](std::uint64_t part, Count of_frame) {
      return 100 * real(part) >= least_share * real(before_.*of_frame);
    };
    const auto check_count = [&](const char* what, Count count) {
      const std::uint64_t growth = b.*count - a.*count;
      if (!grows_in_vain(a, b, count) ||
          100 * real(growth) <= thresholds_.percent * real(a.*count) || !matters(growth, count))
        return;
      found.push_back(name + ": " + what + " rose from " + io::grouped(a.*count) + " to " +
                      io::grouped(b.*count) + " (" +
                      relative_change(real(a.*count), real(b.*count)) + ')');
    };
    const auto check_rate = [&](const char* cache, std::optional<double> x, std::optional<double> y,
                                Count misses, Count bytes) {
      if (!x || !y || 100 * (*x - *y) <= thresholds_.points + 1e-9 ||
          !grows_in_vain(a, b, misses) || b.*bytes < a.*bytes || after_.*bytes < before_.*bytes) {
        return;
      }
      found.push_back(name + ": the " + cache + " hit rate fell from " + io::percent(x) + " to " +
                      io::percent(y));
    };
    if (&a == &before_) {
      check_count("bytes to and from L2", &Figures::l2_bytes);
      check_count("bytes to and from DRAM", &Figures::dram_bytes);
    }
    if (is_faster_) return;
    check_count("requests", &Figures::requests);
    check_count("sectors", &Figures::sectors);
    if (matters(b.loads.sectors, &Figures::sectors))
      check_rate("L1", a.loads.l1_hit_rate(), b.loads.l1_hit_rate(), &Figures::l1_misses,
                 &Figures::l2_bytes);
    if (matters(b.l1_misses, &Figures::l1_misses))
      check_rate("L2", a.loads.l2_hit_rate(), b.loads.l2_hit_rate(), &Figures::l2_misses,
                 &Figures::dram_bytes);
  }

  const Thresholds& thresholds_;
  Figures before_, after_;
  bool is_faster_ = false;
};

}  // namespace

std::string relative_change(double before, double after) {
  if (before == after) return "=";
  return before == 0 ? "new" : io::signed_decimal(std::min(after / before - 1, 1e12), 100, "%");
}

bool have_like_costs(const ReportData& a, const ReportData& b) {
  return why_times_are_unlike(a, b).empty();
}

std::string why_not_comparable(const NamedReport& a, const NamedReport& b) {
  for (const NamedReport* source : {&a, &b}) {
    const ReportData& report = source->report;
    if (!report.complete) return "INCOMPLETE: " + source->name + " lacks all or part of its frame";
    if (!has_counts(report)) return source->name + " has no counts";
  }
  const auto samples = sample_difference(a.report, b.report);
  return samples ? "The reports are different samples: " + *samples : "";
}

std::string describe_measured_change(const ReportData& before, const ReportData& after) {
  const std::optional<MeasuredChange> measured = MeasuredChange::of(before, after);
  if (!measured) return "";
  return duration(measured->before) + " to " + duration(measured->after) + " (" +
         (measured->is_noise() ? "no change beyond the spread"
                               : relative_change(measured->before, measured->after)) +
         ')';
}

std::string describe_verdict(const ReportData& before, const ReportData& after) {
  const std::string measured = describe_measured_change(before, after);
  std::string text = "Time: " + (measured.empty() ? "" : measured + ", measured; ");
  const std::string unlike = why_times_are_unlike(before, after);
  if (before.cost && after.cost && unlike.empty()) {
    const dvrprof::CostReport &a = *before.cost, &b = *after.cost;
    text += duration(a.seconds) + " to " + duration(b.seconds) + " (" +
            relative_change(a.seconds, b.seconds) + ')';
    if (dvrprof::detail::sees_instructions(b)) {
      text += ", modelled; the limit " +
              (a.limit == b.limit ? "stays " : "was " + unit_title(a.limit) + ", and is now ") +
              unit_title(b.limit);
    } else {
      text += " of memory time, modelled; the frame's time and limit need dvrprof run";
    }
  } else {
    text += "not compared, since " + unlike;
  }
  text = io::printable(text) + '\n';
  const Figures a = figures_of(before, after), b = figures_of(after, before);
  const auto traffic = [&](std::uint64_t Figures::* bytes) {
    return bytes_text(a.*bytes) + " to " + bytes_text(b.*bytes) + " (" +
           relative_change(real(a.*bytes), real(b.*bytes)) + ')';
  };
  return text + "L2:   " + traffic(&Figures::l2_bytes) +
         ", read and written\nDRAM: " + traffic(&Figures::dram_bytes) +
         (before.cost && after.cost ? ", read and written\n" : ", read\n");
}

std::vector<std::string> find_regressions(const NamedReport& baseline, const NamedReport& current,
                                          const Thresholds& thresholds) {
  require_judgeable(baseline, current);
  return Judge(baseline.report, current.report, thresholds).found;
}

std::string why_times_differ(const NamedReport& a, const NamedReport& b) {
  std::string why = why_not_comparable(a, b);
  if (!why.empty() || have_like_costs(a.report, b.report)) return why;
  return a.report.cost && b.report.cost ? "The times come from unlike captures or models"
                                        : "One of the reports has no modelled time";
}

}  // namespace tools
